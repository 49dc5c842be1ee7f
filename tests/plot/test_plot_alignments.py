"""Tests of the artists that the alignment plots create."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from fastdtw import accumulated_costs, align, dtw_distance, fastdtw, find_subsequences
from fastdtw.steps import Move, StepPattern
from fastdtw.windows import Band, Itakura, Multiscale

plt = pytest.importorskip("matplotlib.pyplot")

from fastdtw.plot import plot_levels, plot_matches, plot_path, plot_warping  # noqa: E402


def generate_random_walks(n, m, *frame_shape):
    rng = np.random.default_rng(n + m)
    return rng.normal(size=(n, *frame_shape)).cumsum(axis=0), rng.normal(size=(m, *frame_shape)).cumsum(axis=0)


def get_drawn_path(ax):
    return ax.lines[0].get_xydata()


def get_drawn_matrix(ax):
    return np.ma.filled(ax.images[0].get_array(), np.inf).T


def get_shaded_cells(ax, shape, label="window"):
    (polygon,) = (collection for collection in ax.collections if collection.get_label() == label)
    return polygon.get_paths()[0].contains_points(list(np.ndindex(shape))).reshape(shape)


def assert_links_match_path(ax, path):
    x_vertices, y_vertices = (line.get_xydata() for line in ax.lines)
    links = np.array(ax.collections[0].get_segments())
    assert_allclose(links[:, 0], x_vertices[path[:, 0]])
    assert_allclose(links[:, 1], y_vertices[path[:, 1] - int(y_vertices[0, 0])])
    assert x_vertices[:, 1].min() > y_vertices[:, 1].max()


def test_plot_warping_selected_channel_links_aligned_points():
    x, y = generate_random_walks(20, 26, 3)
    ax = plot_warping(x, y, dist="cosine", channel=2)
    assert_links_match_path(ax, align(x, y, dist="cosine").path)
    assert_allclose(np.diff(ax.lines[0].get_ydata()), np.diff(x[:, 2]))
    assert_array_equal(ax.lines[1].get_ydata(), y[:, 2])


@pytest.mark.parametrize("links", [0, 1, 7])
def test_plot_warping_links_parameter_limits_line_count(links):
    assert len(plot_warping(*generate_random_walks(50, 40), links=links).collections[0].get_segments()) == links


def test_plot_warping_long_series_crops_to_match():
    _, y = generate_random_walks(1, 50_000)
    query = y[30_000:30_040]
    (match,) = find_subsequences(query, y)
    ax = plot_warping(query, y, match)
    assert_links_match_path(ax, match.path)
    assert 29_900 < ax.get_xlim()[0] < 30_000 < 30_040 < ax.get_xlim()[1] < 30_140


@pytest.mark.parametrize("channel_count", [1, 8])
@pytest.mark.parametrize("background", ["costs", "accumulated"])
def test_plot_path_long_series_crops_to_match(background, channel_count):
    _, y = generate_random_walks(1, 50_000, channel_count)
    query = y[30_000:30_040] + 0.01
    (match,) = find_subsequences(query, y)
    ax = plot_path(query, y, match, background=background)
    assert ax.get_ylim() == tuple(ax.images[0].get_extent()[2:]) == (29_959.5, 30_079.5)
    assert_array_equal(get_drawn_path(ax), match.path)
    if background == "costs":
        assert_allclose(get_drawn_matrix(ax), cdist(query, y[29_960:30_080], "cityblock"))
    else:
        assert get_drawn_matrix(ax)[-1, 79] == match.distance
    assert tuple(ax.child_axes[1].dataLim.intervaly) == pytest.approx((29_960, 30_079), abs=0.5)


@pytest.mark.parametrize("znormalize", [False, True])
def test_plot_matches_several_matches_are_highlighted_and_warped(znormalize):
    query, series = generate_random_walks(15, 300, 2)
    matches = find_subsequences(query, series, k=4)
    series_ax, overlay_ax = plot_matches(query, series, iter(matches), channel=1, znormalize=znormalize)

    def scale_values(values):
        return (values - values.mean()) / (values.std() or 1) if znormalize else values

    assert_array_equal(series_ax.lines[0].get_ydata(), series[:, 1])
    assert_allclose(overlay_ax.lines[0].get_ydata(), scale_values(query[:, 1]))
    highlights = series_ax.collections[0].get_paths()
    curves = overlay_ax.collections[0].get_segments()
    for match, highlight, curve in zip(matches, highlights, curves, strict=True):
        (i, j) = match.path.T
        (start, stop) = match.span
        assert tuple(highlight.get_extents().intervalx) == (start - 0.5, stop - 0.5)
        subsequence = scale_values(series[start:stop, 1])
        assert_allclose(curve[:, 1], [subsequence[j[i == row] - start].mean() for row in range(15)], atol=1e-12)


@pytest.mark.parametrize(("matches", "title"), [([], "0 matches"), (align([2, 2], [2, 2, 2]), "1 match")])
def test_plot_matches_empty_or_constant_matches_render(matches, title):
    series_ax, overlay_ax = plot_matches([2, 2], [2, 2, 2], matches, axes=plt.subplots(2)[1])
    series_ax.figure.canvas.draw()
    assert series_ax.get_title() == title
    assert overlay_ax.lines[0].get_ydata().tolist() == [0, 0]


def test_plots_padded_series_exclude_padding():
    x, y = generate_random_walks(9, 14)
    padded = np.r_[x, np.nan], np.r_[y, np.nan, np.nan]
    alignment = align(*padded)
    assert_array_equal(alignment.warp(padded[1]), align(x, y).warp(y))
    for alignment_argument in (None, alignment, alignment.path):
        assert_array_equal(get_drawn_matrix(plot_path(*padded, alignment_argument)), abs(x[:, None] - y))
        assert_array_equal(plot_warping(*padded, alignment_argument).lines[1].get_ydata(), y)
    assert_array_equal(plot_matches(*padded, alignment)[0].lines[0].get_ydata(), y)


def test_plot_path_mixed_time_units_are_converted():
    seconds = np.array([1, 2], "m8[s]")
    assert_array_equal(get_drawn_matrix(plot_path(seconds, seconds.astype("m8[ms]"))), [[0, 1000], [1000, 0]])


def test_plot_path_any_path_format_draws_same_line():
    x, y = generate_random_walks(15, 18)
    result = fastdtw(x, y)
    for path_argument in (result, result[1], tuple(result[1]), np.array(result[1], dtype=np.uint8)):
        assert_array_equal(get_drawn_path(plot_path(list(x), list(y), path_argument)), result[1])


@pytest.mark.parametrize(
    ("dist", "metric"),
    [(None, "cityblock"), (2, "euclidean"), ("cosine", "cosine"), (lambda a, b: -a @ b, lambda a, b: -a @ b)],
)
def test_plot_path_cost_background_matches_cdist(dist, metric):
    x, y = generate_random_walks(12, 17, 8)
    assert_allclose(get_drawn_matrix(plot_path(x, y, dist=dist)), cdist(x, y, metric), atol=1e-14)


def test_plot_path_cosine_zero_frames_match_distance():
    x = [[0, 0], [1, 0]]
    y = [[0, 0], [0, 2], [3, 0]]
    expected = [[dtw_distance([a, a], [b], dist="cosine") / 2 for b in y] for a in x]
    assert_array_equal(get_drawn_matrix(plot_path(x, y, dist="cosine")), expected)


def test_plots_custom_metric_allow_inf_and_nan():
    def compute_cost(a, b):
        return 0.0 if np.isnan(a) else np.inf if abs(a - b) > 1 else abs(a - b)

    x = [0, np.nan, 2]
    y = [0, 1, 2]
    assert_array_equal(
        get_drawn_matrix(plot_path(x, y, dist=compute_cost)), [[0, 1, np.inf], [0, 0, 0], [np.inf, 1, 0]]
    )
    assert np.isnan(plot_warping(x, y, dist=compute_cost).lines[0].get_ydata()).tolist() == [False, True, False]


@pytest.mark.parametrize("window", [None, Band(4), Itakura()])
@pytest.mark.parametrize("steps", [None, "symmetricP1"])
def test_plot_path_accumulated_background_matches_matrix(window, steps):
    x, y = generate_random_walks(25, 30)
    ax = plot_path(x, y, align(x, y, window=window, steps=steps), background="accumulated", steps=steps)
    assert_array_equal(get_drawn_matrix(ax), accumulated_costs(x, y, window=window, steps=steps))


@pytest.mark.parametrize("steps", [None, "asymmetric"])
def test_plot_path_open_begin_matches_distance(steps):
    _, y = generate_random_walks(1, 60)
    x = y[30:45] + 0.1
    alignment = align(x, y, steps=steps, open_begin=True, open_end=True)
    ax = plot_path(x, y, alignment, background="accumulated", steps=steps)
    assert get_drawn_matrix(ax)[-1].min() == alignment.distance


@pytest.mark.parametrize("steps", ["frechet", "msm"])
def test_plot_path_elastic_measure_is_exact_or_raises(steps):
    x, y = generate_random_walks(25, 30)
    ax = plot_path(x, y, background="accumulated", steps=steps)
    assert_array_equal(get_drawn_matrix(ax), accumulated_costs(x, y, steps=steps))
    with pytest.raises(ValueError, match='background="costs"'):
        plot_path(*generate_random_walks(2100, 2100), background="accumulated", steps=steps)


def test_plot_path_large_matrix_is_labeled_estimated():
    time = np.linspace(0, 9, 7001)
    x = np.sin(time)
    y = np.cos(time[:6000]) + 1
    steps = StepPattern([Move(1, 1), Move(0, 1, penalty=np.full(len(y), 0.1)), Move(1, 0)])
    alignment = align(x, y, window=Band(300), steps=steps)
    ax = plot_path(x, y, alignment, background="accumulated", steps=steps)
    assert get_drawn_matrix(ax)[-1, -1] == pytest.approx(alignment.distance, rel=0.01)
    assert "estimated" in ax.images[0].colorbar.ax.get_ylabel()


@pytest.mark.parametrize("window", [Band(3), Itakura(), Multiscale(1)])
def test_plot_path_with_window_shades_allowed_cells(window):
    x, y = generate_random_walks(21, 30)
    alignment = align(x, y, window=window)
    ax = plot_path(x, y, alignment, background=None)
    assert_array_equal(get_shaded_cells(ax, (21, 30)), alignment.window.mask())
    assert not ax.images


def test_plot_path_margins_show_series():
    x, y = generate_random_walks(9, 14)
    x_margin, y_margin, _ = plot_path(x, y).child_axes
    assert_array_equal(x_margin.lines[0].get_xydata(), np.c_[range(9), x])
    assert_array_equal(y_margin.lines[0].get_xydata(), np.c_[y, range(14)])


@pytest.mark.parametrize("layout", [None, "constrained", "tight"])
def test_plot_path_any_layout_avoids_overlap(layout):
    figure, axes = plt.subplots(1, 2, figsize=(12, 5), layout=layout)
    for ax in axes:
        assert plot_path(*generate_random_walks(9, 14), ax=ax) is ax
    figure.canvas.draw()
    left, right = (ax.get_tightbbox() for ax in axes)
    assert 0 <= left.x0 < left.x1 <= right.x0 < right.x1 <= figure.bbox.x1
    assert left.y0 >= 0


@pytest.mark.parametrize("radius", [0, 1, 3])
@pytest.mark.parametrize("dist", [None, lambda a, b: max(a - b, b - a)])
def test_plot_levels_each_level_matches_fastdtw(radius, dist):
    x, y = (series.round() for series in generate_random_walks(37, 29))  # integer values produce ties
    axes = plot_levels(x, y, radius, dist=dist, axes=plt.subplots(2, 3)[1])
    for ax in axes[::-1]:
        shape = len(x), len(y)
        assert_array_equal(get_drawn_path(ax), fastdtw(x, y, radius)[1])
        assert_array_equal(get_shaded_cells(ax, shape), align(x, y, window=Multiscale(radius)).window.mask())
        assert (min(shape) < radius + 2) == (ax is axes[0])
        x, y = ((series[:-1:2] + series[1::2]) / 2 for series in (x, y))
    assert sum(ax.get_visible() for ax in axes[0].figure.axes) == len(axes)


def test_plot_levels_projection_equals_upsampled_path():
    *_, coarse, fine = plot_levels(*generate_random_walks(16, 12))
    visited = np.zeros((8, 6))
    visited[tuple(get_drawn_path(coarse).astype(int).T)] = 1
    assert_array_equal(get_shaded_cells(fine, (16, 12), "projection"), np.kron(visited, np.ones((2, 2))))


def test_plot_levels_single_axes_shows_finest_level():
    x, y = generate_random_walks(40, 40)
    (ax,) = plot_levels(x, y, axes=plt.subplots()[1])
    assert_array_equal(get_drawn_path(ax), fastdtw(x, y)[1])


def test_plots_long_series_keep_spikes_and_endpoints():
    x, y = generate_random_walks(100_000, 90_001)
    y[54_321] = 1e4
    alignment = align(x, y, window=Multiscale(1))
    warping = plot_warping(x, y, alignment)
    matrix = plot_path(x, y, alignment)
    levels = plot_levels(x, y)
    assert [54_321, 1e4] in warping.lines[1].get_xydata().tolist()
    assert get_drawn_matrix(matrix).shape == (500, 500)
    for ax in (matrix, levels[-1]):
        assert get_drawn_path(ax)[[0, -1]].tolist() == [[0, 0], [99_999, 90_000]]
    for ax in (warping, matrix, *matrix.child_axes, *levels):
        assert all(len(line.get_xdata()) < 5000 for line in ax.lines)


@pytest.mark.parametrize("plot", [plot_warping, plot_path, plot_levels])
@pytest.mark.parametrize(("x", "y"), [([1], [1]), ([2, 2, 2], [2]), (np.eye(9), np.eye(9)[:4])])
@pytest.mark.filterwarnings("error::UserWarning")
def test_plots_degenerate_series_render(plot, x, y):
    ax = np.ravel(plot(x, y))[-1]
    ax.figure.canvas.draw()
    assert np.isfinite([ax.get_xlim(), ax.get_ylim()]).all()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: plot_path([1, 2], [1, 2, 3], align([1, 2, 3], [1, 2])), ValueError, r"lengths \(3, 2\)"),
        (lambda: plot_path([1, 2], [1, 2], [(0, 0), (2, 1)]), ValueError, r"visits \(2, 1\)"),
        (lambda: plot_path([1, 2], [1, 2], 3.5), ValueError, "alignment must be"),
        (lambda: plot_path([1, 2], [1, 2], [(0, 0), (1,)]), ValueError, "alignment must be"),
        (lambda: plot_path([1, np.nan, 1], [1], [(0, 0), (1, 0)]), ValueError, r"x\[1\] is NaN"),
        (lambda: plot_path([1], [1], background="heat"), ValueError, "background must be one of"),
        (lambda: plot_warping([1], [1], channel=1), ValueError, "channel must be less than 1"),
        (lambda: plot_warping([], [1]), ValueError, "x must not be empty"),
        (lambda: plot_matches([1, 2], [1], [align([1], [1, 2])]), ValueError, r"lengths \(1, 2\)"),
        (lambda: plot_matches([1], [1], [(0, 0)]), TypeError, "matches must be"),
        (lambda: plot_matches([1], [1], [], axes=[]), TypeError, "axes must be 2"),
        (lambda: plot_levels([1], [1], radius=-1), ValueError, "radius"),
        (lambda: plot_levels([1], [1], axes=[]), TypeError, "axes must be"),
        (lambda: plot_levels(range(9), range(1, 9), dist=lambda a, b: np.inf), ValueError, "no path"),
    ],
)
def test_plots_invalid_input_raises_without_figure(call, error, message):
    with pytest.raises(error, match=message):
        call()
    assert not plt.get_fignums()


def test_import_without_matplotlib_reports_install_command():
    code = "import sys; sys.modules['matplotlib'] = None; import fastdtw.plot"
    assert (
        "pip install matplotlib" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


def test_plot_warping_scattered_nan_keeps_line():
    x = np.zeros(100_000)
    x[::40] = np.nan
    x[70_000:71_000] = np.nan
    x[50_010] = 7
    times, values = plot_warping(np.zeros(1), x, [(0, 0), (0, len(x) - 1)]).lines[1].get_data()
    assert values[times == 50_010] == [7]
    assert set(times[np.isnan(values)]) == {0, *range(70_000, 71_000, 50)}


@pytest.mark.parametrize("plot", [plot_warping, plot_path])
def test_plots_multiple_axes_raise(plot):
    with pytest.raises(TypeError, match="ax must be a single matplotlib Axes"):
        plot([0, 1], [0, 1], ax=plt.subplots(2)[1])


def test_plot_matches_nearly_constant_match_is_zero():
    query = [1, 1, 1, 1]
    series = [0.1 + 0.2, 0.3, 0.3, 0.3]
    overlay_ax = plot_matches(query, series, find_subsequences(query, series, znormalize=True))[1]
    assert not overlay_ax.collections[0].get_segments()[0][:, 1].any()


@pytest.mark.parametrize("dtype", [np.float32, np.int16])
def test_plot_matches_large_series_is_not_copied(dtype):
    series = np.zeros((4_000_000, 2), dtype)
    series[3_000_001] = 9
    series[123_456] = -7
    query = [[0, 0], [9, 9], [0, 0]]
    matches = find_subsequences(query, series)
    axes = plt.subplots(2)[1]
    tracemalloc.start()
    series_ax, overlay_ax = plot_matches(query, series, matches, channel=1, znormalize=False, axes=axes)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < series.nbytes / 4
    assert {(3_000_001, 9), (123_456, -7)} <= set(map(tuple, series_ax.lines[0].get_xydata().tolist()))
    assert overlay_ax.collections[0].get_segments()[0][:, 1].tolist() == [0, 9, 0]
