"""Seeded random inputs, concentrated at the kernels' boundaries: 4 rows, 16 lanes, 64-row strips and 64-step tiles."""

import numpy as np

from fastdtw import _kernels
from fastdtw.metrics import PointMetric
from fastdtw.steps import ADTW, EDR, ERP, LCSS, MSM, NAMES, TWE, WDTW, Frechet, Move, StepPattern, rabiner_juang
from fastdtw.windows import Band, Itakura, Window

METRICS = [None, None, "sqeuclidean", "sqeuclidean", "euclidean", "chebyshev", "cosine", 3, 14, 0.5]

_INTEGER_METRICS = [None, "sqeuclidean", "chebyshev"]
_BOUNDARY_LENGTHS = (2, 4, 8, 16, 32, 60, 64, 68, 124, 128, 192, 256, 320, 384)


def spawn_rngs(case_count, instruction_set):
    """Yield one generator per case. Each instruction set gets different cases."""
    for case in range(case_count):
        yield np.random.default_rng([case, _kernels.AVAILABLE_INSTRUCTION_SETS.index(instruction_set)])


def draw_choice(rng, choices):
    """Draw one item, without the conversion to an array that `rng.choice` makes."""
    return choices[rng.integers(len(choices))]


def draw_length(rng, max_length=400):
    """Draw a series length, usually within 2 of a kernel boundary."""
    boundary = draw_choice(rng, [length for length in _BOUNDARY_LENGTHS if length < max_length])
    if rng.random() < 0.7:
        return max(1, boundary + int(rng.integers(-2, 3)))
    return int(rng.integers(1, max_length))


def draw_series(rng, length, channel_count=1, is_integer=False):
    """Draw a random walk or, if `is_integer`, small integers, which give many ties and exact sums."""
    if is_integer:
        values = rng.integers(1, 5, (length, channel_count)).astype(float)
    else:
        values = rng.normal(size=(length, channel_count)).cumsum(0)
    return values[:, 0] if channel_count == 1 else values


def draw_channel_count(rng):
    """Draw a channel count. From 96 channels, the kernels precompute the point costs."""
    return 97 if rng.random() < 0.03 else draw_choice(rng, [1, 1, 1, 2, 3, 9])


def draw_pair(rng, max_length=400):
    """Draw `(x, y, dist, is_integer)`, where `is_integer` means that every point cost is an integer."""
    channel_count = draw_channel_count(rng)
    is_integer = rng.random() < 0.5
    n = draw_length(rng, max_length)
    m = draw_length(rng, max_length) if rng.random() < 0.6 else max(1, n + int(rng.integers(-3, 4)))
    dist = draw_choice(rng, _INTEGER_METRICS if is_integer else METRICS)
    x = draw_series(rng, n, channel_count, is_integer)
    y = draw_series(rng, m, channel_count, is_integer)
    return x, y, dist, is_integer


def draw_point_metric(rng, channel_count):
    """Draw a `PointMetric` with weights, periods or both. Some weights are 0, and some channels are linear."""
    name = draw_choice(rng, [name or "cityblock" for name in METRICS if name != "cosine" or channel_count > 1])
    weights = rng.uniform(0.1, 4, channel_count) * (rng.random(channel_count) < 0.8)
    weights[rng.integers(channel_count)] = 1.5
    periods = np.where(rng.random(channel_count) < 0.7, rng.uniform(1, 9, channel_count), np.inf)
    options = [{"weights": weights}, {"weights": 0.3}]
    if name != "cosine":
        options += [{"period": periods}, {"period": 2 * np.pi}, {"weights": weights, "period": periods}]
    return PointMetric(name, **draw_choice(rng, options))


def draw_track(rng, length):
    """Draw (latitude, longitude) frames that may cross the antimeridian, with strides from 100 m to 1,000 km."""
    origin = draw_choice(rng, [(48, 2), (-17, 180), (80, -180)])
    track = origin + draw_choice(rng, [1e-3, 0.1, 10]) * draw_series(rng, length, 2)
    return np.column_stack([90 * np.sin(track[:, 0] / 90), (track[:, 1] + 180) % 360 - 180])


def draw_series_with_metric(rng, lengths):
    """Draw `(series_list, dist)`, where `dist` is "haversine" or a `PointMetric`."""
    if rng.random() < 0.2:
        return [draw_track(rng, length) for length in lengths], "haversine"
    channel_count = draw_channel_count(rng)
    return [draw_series(rng, length, channel_count) for length in lengths], draw_point_metric(rng, channel_count)


def draw_gaps(rng, series):
    """Return a copy with no NaN, one gap, scattered missing frames or scattered missing values."""
    is_missing = np.zeros(series.shape, bool)
    start, stop = np.sort(rng.integers(len(series) + 1, size=2))
    selections = [slice(0), slice(start, stop), rng.random(len(series)) < 0.2, rng.random(series.shape) < 0.3]
    is_missing[draw_choice(rng, selections)] = True
    is_missing[rng.integers(len(series))] = False
    return np.where(is_missing, np.nan, series)


def draw_measure(rng, measure_types=(ADTW, WDTW, MSM, TWE, ERP, LCSS, EDR, Frechet)):
    """Draw an elastic measure whose parameters are exact in binary, and sometimes 0."""
    measure_type = draw_choice(rng, measure_types)
    value = draw_choice(rng, [0, 0.25, 1, 1, 3, 64])
    parameters = {Frechet: [], WDTW: [value / 16], TWE: [draw_choice(rng, [0, 2**-10, 0.5]), value], ERP: [value - 1]}
    return measure_type(*parameters.get(measure_type, [value]))


def draw_step_pattern(rng):
    """Draw a named or a Rabiner-Juang step pattern."""
    quantile = rng.random()
    if quantile < 0.45:
        return StepPattern.named("symmetric1")
    if quantile < 0.6:
        return StepPattern.named("symmetric2")
    if quantile < 0.8:
        return StepPattern.named(draw_choice(rng, NAMES))
    return rabiner_juang(rng.integers(1, 8), draw_choice(rng, "abcd"), rng.random() < 0.3)


def draw_custom_step_pattern(rng, column_count=None):
    """Draw arbitrary moves in arbitrary order. With `column_count`, some penalties vary by column."""
    offsets = [(1, 1), (0, 1), (1, 0)]
    if rng.random() >= 0.5:
        offsets += [(2, 1), (1, 2), (0, 2), (2, 0)]
    moves = []
    for index in rng.permutation(len(offsets))[: rng.integers(3, len(offsets) + 1)]:
        rows, columns = offsets[index]
        via = []
        if max(rows, columns) == 2 and rng.random() < 0.5:
            via = [(rows // 2, columns // 2, rng.integers(3))]
        penalty_size = column_count if column_count and rng.random() < 0.3 else None
        penalty = rng.integers(-1, 3, penalty_size)
        moves.append(Move(rows, columns, rng.integers(3), penalty, via))
    return StepPattern(moves, draw_choice(rng, ["n+m", "n", "m", None]))


def draw_explicit_window(rng, n, m):
    """Draw a `Window` around a random monotonic path. Margins that vary by row make its bounds non-monotonic."""
    path_columns = np.concatenate([[0], np.sort(rng.integers(m, size=n - 1)), [m - 1]])
    margin_limit = draw_choice(rng, [1, 4, 40, 150])
    margin_count = n if rng.random() < 0.3 else 1
    left_margins, right_margins = rng.integers(margin_limit, size=(2, margin_count))
    return Window(np.maximum(path_columns[:-1] - left_margins, 0), np.minimum(path_columns[1:] + 1 + right_margins, m))


def draw_parametric_window(rng):
    """Draw None, a `Band` or an `Itakura`, all of which apply to any pair of lengths."""
    band = Band(draw_choice(rng, [0, 1, 3, 17, 70]))
    parallelogram = Itakura(draw_choice(rng, [1, 1.5, 2]))
    return draw_choice(rng, [None, None, band, Band(fraction=0.2), parallelogram])


def draw_window(rng, n, m):
    """Draw an explicit or a parametric window."""
    return draw_explicit_window(rng, n, m) if rng.random() < 0.3 else draw_parametric_window(rng)


def draw_collections(rng, max_length):
    """Draw `(X, Y, windows)`: up to 8 queries, up to 43 candidates, and windows that apply to every pair.

    `Y` ends with a duplicate, a near duplicate, a constant series and one that may have an extreme magnitude.
    """
    channel_count = draw_channel_count(rng)
    is_integer = rng.random() < 0.5
    x_length = draw_length(rng, max_length)
    if channel_count > 1:
        x_length += 1  # a single multichannel frame is rejected as transposed input
    length_range = draw_choice(rng, [0, 0, 3, 50])
    y_length = x_length + draw_choice(rng, [0, 0, 9])

    def draw_collection(min_length, count_limit):
        return [
            draw_series(rng, min_length + rng.integers(length_range + 1), channel_count, is_integer)
            for _ in range(rng.integers(1, count_limit))
        ]

    X = draw_collection(x_length, 9)
    Y = draw_collection(y_length, 40)
    Y += [Y[0], Y[0] + 1e-14, np.full_like(Y[0], -2), Y[-1] * draw_choice(rng, [1, 1, 1e120, 1e-200])]
    windows = [draw_parametric_window(rng)] * 4
    explicit_window = draw_explicit_window(rng, len(X[0]), len(Y[0]))
    if length_range == 0:
        windows.append(explicit_window)
    return X, Y, windows
