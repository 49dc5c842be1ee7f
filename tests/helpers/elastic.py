"""Reference implementations of the elastic measures and soft-DTW, written from the recurrences in their papers.

Each fills a matrix with a border row and column. A cell is reached by a match, or by a step in x or y alone.
"""

from itertools import pairwise
from math import inf
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from fastdtw.steps import ADTW, EDR, ERP, LCSS, MSM, TWE, WDTW, Frechet, SoftDivergence, SoftDTW
from helpers.reference import combine_differences, compute_point_costs, subtract_frames, to_frames


class MoveCosts(NamedTuple):
    """The costs of the three moves into each cell, each broadcastable to (n, m).

    If the measure can skip leading frames, `borders` holds the cost of skipping each frame of x and of y.
    """

    match: np.ndarray
    x_step: np.ndarray
    y_step: np.ndarray
    borders: tuple[np.ndarray, np.ndarray] | None = None


def compute_move_costs(x, y, measure, dist=None):
    """Compute the `MoveCosts` of `measure` for two series."""
    x = to_frames(x)
    y = to_frames(y)
    costs = compute_point_costs(x, y, dist)
    n, m = costs.shape
    lags = abs(np.arange(n)[:, None] - np.arange(m))
    match measure:
        case ADTW(penalty):
            return MoveCosts(costs, costs + penalty, costs + penalty)
        case WDTW(g):
            g = 10 / max(n, m) if g is None else g
            weighted_costs = costs * expit(g * (lags - max(n, m) / 2))
            return MoveCosts(weighted_costs, weighted_costs, weighted_costs)
        case MSM(c):
            return MoveCosts(costs, c + _compute_split_costs(x, y, dist), c + _compute_split_costs(y, x, dist).T)
        case TWE(nu, penalty):
            previous_x = np.vstack([0 * x[0], x[:-1]])
            previous_y = np.vstack([0 * y[0], y[:-1]])
            x_step = compute_point_costs(x, previous_x, dist).diagonal()
            y_step = compute_point_costs(y, previous_y, dist).diagonal()
            match = costs + compute_point_costs(previous_x, previous_y, dist) + 2 * nu * lags
            return MoveCosts(match, x_step[:, None] + nu + penalty, y_step + nu + penalty)
        case ERP(gap):
            gap_frame = np.full_like(x[:1], gap)
            x_gap = compute_point_costs(x, gap_frame, dist)[:, 0]
            y_gap = compute_point_costs(y, gap_frame, dist)[:, 0]
            return MoveCosts(costs, x_gap[:, None], y_gap, (x_gap, y_gap))
        case LCSS(epsilon):  # the accumulated cost is the negated length of the common subsequence
            epsilon = compute_default_epsilon(x, y, dist) if epsilon is None else epsilon
            zeros = np.zeros((n, m))
            return MoveCosts(np.where(costs <= epsilon, -1.0, 0.0), zeros, zeros, (np.zeros(n), np.zeros(m)))
        case EDR(epsilon):
            epsilon = compute_default_epsilon(x, y, dist) if epsilon is None else epsilon
            ones = np.ones((n, m))
            return MoveCosts(1.0 * (costs > epsilon), ones, ones, (np.ones(n), np.ones(m)))
        case Frechet() | SoftDTW():
            return MoveCosts(costs, costs, costs)
    raise TypeError(f"measure has no reference implementation, got {measure!r}")


def compute_default_epsilon(x, y, dist=None):
    """Compute the larger of the two costs of 0.2 standard deviations. Angles are unwrapped first."""
    deviations = [subtract_frames(frames, frames[0], dist).std(axis=0) for frames in map(to_frames, (x, y))]
    return combine_differences(0.2 * np.array(deviations), dist).max()


def compute_arow_move_costs(x, y, dist=None):
    """Compute the `MoveCosts` of DTW-AROW, including its factor. Each series must have an observed frame."""
    x = to_frames(x)
    y = to_frames(y)
    needs_all_channels = getattr(dist, "name", dist) in ("cosine", "haversine")
    x_missing, y_missing = ((np.any if needs_all_channels else np.all)(np.isnan(frames), axis=1) for frames in (x, y))
    if needs_all_channels:
        costs = compute_point_costs(np.nan_to_num(x), np.nan_to_num(y), dist)
        costs[x_missing[:, None] | y_missing] = np.nan
    else:
        costs = combine_differences(subtract_frames(x[:, None], y, dist), dist)
    costs *= (len(x) + len(y)) / ((~x_missing).sum() + (~y_missing).sum())
    x_step = np.where(np.isnan(costs) | np.roll(x_missing, 1)[:, None], inf, costs)
    y_step = np.where(np.isnan(costs) | np.roll(y_missing, 1), inf, costs)
    return MoveCosts(np.nan_to_num(costs), x_step, y_step)


def _convert_to_norm(dist):
    return dist.replace(name="euclidean") if dist.name in ("sqeuclidean", "cosine") else dist


def _compute_split_costs(series, other, dist):
    """Compute MSM's split costs without the constant `c`, with shape (len(series), len(other)).

    The cost is 0 if a frame lies between its predecessor and the other series' frame, and else the smaller distance.
    """
    previous = np.vstack([series[:1], series[:-1]])
    scale = max(abs(series).max(), abs(other).max()) or 1.0
    scale = 2.0 ** np.frexp(scale)[1]  # division by a power of two is exact, and prevents overflow in the products
    if getattr(dist, "weights", None) is not None:  # the ball is round in the coordinates that the weights scale
        scale = scale / np.maximum(combine_differences(np.eye(series.shape[1]), _convert_to_norm(dist)), 1e-200)
    to_previous = subtract_frames(series, previous, dist) / scale
    to_other = subtract_frames(series[:, None], other, dist) / scale
    is_between = np.einsum("ic,ijc->ij", to_previous, to_other) <= 0
    previous_costs = compute_point_costs(series, previous, dist).diagonal()[:, None]
    return np.where(is_between, 0, np.minimum(previous_costs, compute_point_costs(series, other, dist)))


def accumulate_costs(move_costs, measure, mask=None, open_begin=False):
    """Compute the (n, m) accumulated costs, one antidiagonal at a time."""
    n, m = move_costs.match.shape
    if mask is None:
        mask = np.ones((n, m), bool)
    masked_costs = np.where(mask, np.broadcast_arrays(*move_costs[:3]), inf)
    accumulated = np.full((n + 1, m + 1), inf)
    start_count = m if open_begin else 1
    accumulated[0, :start_count] = -inf if isinstance(measure, Frechet) else 0
    if open_begin:
        masked_costs[1, 0] = inf
    if move_costs.borders:  # a skipped frame is aligned with the other series' first, so the mask must allow that cell
        accumulated[1:, 0] = np.where(mask[:, 0], move_costs.borders[0], inf).cumsum()
        accumulated[0, 1:] = np.where(mask[0], move_costs.borders[1], inf).cumsum()
    combine = np.maximum if isinstance(measure, Frechet) else np.add
    for diagonal in range(n + m - 1):
        i = np.arange(max(0, diagonal - m + 1), min(n, diagonal + 1))
        j = diagonal - i
        candidates = combine([accumulated[i, j], accumulated[i, j + 1], accumulated[i + 1, j]], masked_costs[:, i, j])
        if isinstance(measure, SoftDTW):
            accumulated[i + 1, j + 1] = -measure.gamma * np.logaddexp.reduce(-candidates / measure.gamma)
        else:
            accumulated[i + 1, j + 1] = candidates.min(axis=0)
    return accumulated[1:, 1:]


def convert_to_distance(accumulated_cost, measure, n, m):
    """Convert the last accumulated cost to the distance. Only LCSS needs a conversion."""
    return 1 + accumulated_cost / min(n, m) if isinstance(measure, LCSS) else accumulated_cost


def compute_distance(x, y, measure, dist=None, make_mask=lambda n, m: None):
    """Compute the distance within the window that `make_mask(n, m)` returns."""
    if isinstance(measure, SoftDivergence):
        soft_dtw = SoftDTW(measure.gamma)
        xy, xx, yy = (compute_distance(*pair, soft_dtw, dist, make_mask) for pair in ((x, y), (x, x), (y, y)))
        return xy - (xx + yy) / 2
    accumulated = accumulate_costs(compute_move_costs(x, y, measure, dist), measure, make_mask(len(x), len(y)))
    return convert_to_distance(accumulated[-1, -1], measure, len(x), len(y))


def compute_path_distance(path, move_costs, measure):
    """Compute the distance along `path`. With borders, the first match may be any cell of the first row or column."""
    n, m = move_costs.match.shape
    match, x_step, y_step = np.broadcast_arrays(*move_costs[:3])
    costs_by_move = {(1, 1): match, (1, 0): x_step, (0, 1): y_step}
    cells = [tuple(cell) for cell in np.asarray(path).tolist()]
    cost = match[cells[0]]
    if move_costs.borders:
        x_skipped, y_skipped = (np.append(0, np.cumsum(border)) for border in move_costs.borders)
        cost = min(cost, x_skipped[1] + y_skipped[1])
    for (previous_i, previous_j), (i, j) in pairwise(cells):
        move_cost = costs_by_move[i - previous_i, j - previous_j][i, j]
        cost = max(cost, move_cost) if isinstance(measure, Frechet) else cost + move_cost
        if move_costs.borders and 0 in (i, j):
            cost = min(cost, x_skipped[i] + y_skipped[j] + match[i, j], x_skipped[i + 1] + y_skipped[j + 1])
    return convert_to_distance(cost, measure, n, m)


def compute_expected_alignment(costs, gamma, mask=None):
    """Compute the probability that a path visits each cell, by the forward-backward algorithm."""
    if mask is None:
        mask = np.ones(costs.shape, bool)
    reversed_costs = np.flip(costs)
    forward = accumulate_costs(MoveCosts(costs, costs, costs), SoftDTW(gamma), mask)
    backward = np.flip(accumulate_costs(MoveCosts(*[reversed_costs] * 3), SoftDTW(gamma), np.flip(mask)))
    # Both passes include the cell's own cost.
    cost_through_cell = forward + backward - np.where(costs < inf, costs, 0)
    return np.exp((forward[-1, -1] - cost_through_cell) / gamma)
