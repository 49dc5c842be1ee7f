"""Slow reference implementations of DTW, written directly from the definitions.

Throughout, `n` and `m` are the lengths of `x` and `y`, and masks and cost matrices have shape (n, m).
"""

from fractions import Fraction
from math import ceil, inf

import numpy as np
from scipy.spatial.distance import cdist

from fastdtw.metrics import PointMetric
from fastdtw.windows import Band, Itakura

EARTH_RADIUS_KM = 6371.0088
_NORM_ORDERS = {None: 1, "cityblock": 1, "euclidean": 2, "sqeuclidean": 2, "chebyshev": inf}


def to_frames(series):
    """Convert a series to a float array of shape (length, channel_count)."""
    return np.asarray(series, float).reshape(len(series), -1)


def compute_point_costs(x, y, dist=None):
    """Compute the cost matrix for a metric name, the order of a norm or a `PointMetric`."""
    x = to_frames(x)
    y = to_frames(y)
    if isinstance(dist, PointMetric):
        if dist.name != "cosine":
            return combine_differences(subtract_frames(x[:, None], y, dist), dist)
        weights = np.broadcast_to(1 if dist.weights is None else dist.weights, x.shape[1])
        return compute_point_costs(x * np.sqrt(weights), y * np.sqrt(weights), "cosine")
    if dist == "haversine":
        latitude_sine, longitude_sine = np.moveaxis(np.sin(np.radians(x[:, None] - y) / 2), 2, 0)
        cosines = np.outer(np.cos(np.radians(x[:, 0])), np.cos(np.radians(y[:, 0])))
        return 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(latitude_sine**2 + cosines * longitude_sine**2))
    if dist == "cosine":
        # A zero frame has no direction. Its cost is 0 against another zero frame, and 1 against any other frame.
        has_nonzero_frame = x.any(axis=1)[:, None] | y.any(axis=1)
        return np.where(has_nonzero_frame, np.nan_to_num(cdist(x, y, dist), nan=1), 0)
    if isinstance(dist, str):
        return cdist(x, y, dist)
    return np.linalg.norm(x[:, None] - y[None], dist or 1, axis=2)


def subtract_frames(a, b, dist=None):
    """Compute ``a - b``, the shorter way around the circle in each periodic channel of `dist`."""
    differences = a - b
    if getattr(dist, "period", None) is not None:
        for channel, period in enumerate(np.broadcast_to(dist.period, differences.shape[-1])):
            if period is not None:
                differences[..., channel] -= period * np.round(differences[..., channel] / period)
    return differences


def combine_differences(differences, dist=None):
    """Combine the last axis into a cost. A NaN term is replaced by the mean of the others."""
    name = getattr(dist, "name", dist)
    order = _NORM_ORDERS.get(name, name)
    weights = np.asarray(1 if getattr(dist, "weights", None) is None else dist.weights)
    if order == inf:
        return np.fmax.reduce(abs(differences) * (weights > 0), axis=-1)
    terms = weights * abs(differences) ** order
    with np.errstate(divide="ignore", invalid="ignore"):
        total = np.nansum(terms, axis=-1) * (terms.shape[-1] / (~np.isnan(terms)).sum(axis=-1))
    return total if name == "sqeuclidean" else total ** (1 / order)


def accumulate_pattern_costs(costs, steps, mask, open_begin=False):
    """Compute the (n, m) accumulated costs, one row at a time, for a pattern whose moves all advance in x."""
    n, m = costs.shape
    accumulated = np.full((n, m), inf)
    start_count = m if open_begin else 1
    accumulated[0, :start_count] = np.where(mask[0], costs[0], inf)[:start_count]
    for i in range(1, n):
        for move in steps.moves:
            if move.rows <= i and move.columns < m:
                columns = np.arange(move.columns, m)
                terms = sum(weight * costs[cell] for cell, weight in _list_move_terms(move, i, columns))
                candidates = accumulated[i - move.rows, columns - move.columns] + terms + move.penalty
                accumulated[i, columns] = np.minimum(accumulated[i, columns], candidates)
        accumulated[i, ~mask[i]] = inf
    return accumulated


def make_band_mask(n, m, radius):
    """Return the mask of a Sakoe-Chiba band around the diagonal from (0, 0) to (n - 1, m - 1)."""
    i, j = np.ogrid[:n, :m]
    return abs(i * (m - 1) - j * (n - 1)) <= max(radius, 0.5) * (max(n, m) - 1)


def make_itakura_mask(n, m, max_slope):
    """Return the mask of an Itakura parallelogram, computed in exact integer arithmetic."""
    slope = Fraction(max_slope)
    i, j = np.ogrid[:n, :m]
    # Scale both axes to the range from 0 to `extent`.
    row = i * (m - 1)
    column = j * (n - 1)
    extent = (n - 1) * (m - 1)
    mask = np.ones((n, m), bool)
    for u, v in ((row, column), (extent - row, extent - column)):
        mask &= u * slope.denominator <= v * slope.numerator
        mask &= v * slope.denominator <= u * slope.numerator
    return mask | make_band_mask(n, m, 0)


def make_window_mask(window, n, m):
    """Return the mask of None, a `Band`, an `Itakura` or an explicit `Window`."""
    if window is None:
        return np.ones((n, m), bool)
    if isinstance(window, Band):
        if window.fraction is None:
            return make_band_mask(n, m, window.radius)
        return make_band_mask(n, m, ceil(Fraction(str(window.fraction)) * int(max(n, m))))
    if isinstance(window, Itakura):
        return make_itakura_mask(n, m, window.max_slope)
    return window.mask(m)


def enumerate_paths(costs, steps, mask=None, open_begin=False, open_end=False):
    """Yield `(accumulated_cost, path)` for every path. The count is exponential in n and m."""
    n, m = costs.shape
    if mask is None:
        mask = np.ones((n, m), bool)

    def extend_path(accumulated_cost, path, i, j):
        if i == n - 1 and (open_end or j == m - 1):
            yield accumulated_cost, path
        for move in steps.moves:
            row = i + move.rows
            column = j + move.columns
            if 0 <= row < n and 0 <= column < m and mask[row, column]:
                terms = [(cell, weight) for cell, weight in _list_move_terms(move, row, column) if cell[0] >= 0]
                penalty = np.broadcast_to(move.penalty, m)[column]
                move_cost = sum(weight * costs[cell] for cell, weight in terms) + penalty
                yield from extend_path(accumulated_cost + move_cost, path + [cell for cell, _ in terms], row, column)

    for j in range(m if open_begin else 1):
        if mask[0, j]:
            yield from extend_path(costs[0, j], [(0, j)], 0, j)


def compute_path_cost(path, costs, steps, mask):
    """Return the minimum cost over the ways to split `path` into moves that end in `mask`, or inf if there is none."""
    path = [tuple(cell) for cell in path]
    min_costs = [costs[path[0]] if mask[path[0]] else inf]
    for end, (i, j) in enumerate(path[1:], 1):
        min_costs.append(inf)
        if not mask[i, j]:
            continue
        for move in steps.moves:
            terms = _list_move_terms(move, i, j)
            start = end - len(terms)
            move_cells = [(i - move.rows, j - move.columns), *(cell for cell, _ in terms)]
            if start >= 0 and path[start : end + 1] == move_cells:
                cost = min_costs[start] + sum(weight * costs[cell] for cell, weight in terms) + move.penalty
                min_costs[end] = min(min_costs[end], cost)
    return min_costs[-1]


def _list_move_terms(move, i, j):
    """Return `(cell, weight)` for each cell whose cost is added by a move that ends at (i, j)."""
    return [((i - rows, j - columns), weight) for rows, columns, weight in (*move.via, (0, 0, move.weight))]


def compute_reference_dtw(x, y, cost, allowed=None):
    """Return the distance and path within the set of cells `allowed`.

    Ties are compared after the point cost is added, and prefer (i - 1, j), then (i, j - 1), then (i - 1, j - 1).
    """
    accumulated_costs = {(-1, -1): 0.0}
    predecessors = {}
    for i in range(len(x)):
        for j in range(len(y)):
            if allowed is None or (i, j) in allowed:
                point_cost = cost(x[i], y[j])
                cells = ((i - 1, j), (i, j - 1), (i - 1, j - 1))
                candidates = {cell: accumulated_costs.get(cell, inf) + point_cost for cell in cells}
                predecessors[i, j] = min(candidates, key=candidates.get)
                accumulated_costs[i, j] = candidates[predecessors[i, j]]
    path = [(len(x) - 1, len(y) - 1)]
    while path[-1] != (0, 0):
        path.append(predecessors[path[-1]])
    return accumulated_costs[path[0]], path[::-1]


def compute_reference_fastdtw(x, y, radius, cost):
    """Return the distance and path of FastDTW (Salvador and Chan, 2007), as fastdtw 0.3.4 defines it."""
    if min(len(x), len(y)) < radius + 2:
        return compute_reference_dtw(x, y, cost)
    _, coarse_path = compute_reference_fastdtw(_coarsen_series(x), _coarsen_series(y), radius, cost)
    offsets = range(-2 * radius, 2 * radius + 2)
    allowed = {(2 * i + rows, 2 * j + columns) for i, j in coarse_path for rows in offsets for columns in offsets}
    return compute_reference_dtw(x, y, cost, allowed)


def _coarsen_series(series):
    return [(series[index] + series[index + 1]) / 2 for index in range(0, len(series) - 1, 2)]
