"""The plot of a series colored by its hidden states."""

from math import ceil
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from fastdtw._inputs.collection import read_collection
from fastdtw._inputs.series import check_not_empty, to_float_array
from fastdtw._models.input_layout import is_sequence_collection, select_nan_policy
from fastdtw._public import public
from fastdtw._typing import FloatArray, IndexArray, SeriesLike
from fastdtw.hmm import HiddenMarkovModel
from fastdtw.plot._downsampling import MAX_VERTEX_COUNT, select_minmax_indices
from fastdtw.plot._drawing import make_index_locator, select_line_width
from fastdtw.plot._labels import get_channel_names, label_index_axis, read_time_axis, resolve_channel
from fastdtw.plot._validation import extract_channel, validate_axes

_MAX_LEGEND_SIZE = 10  # the number of colors in the "tab10" colormap


@public("fastdtw.plot")
def plot_states(
    model: HiddenMarkovModel, X: SeriesLike, lengths: SeriesLike = None, *, channel: int | str = 0, axes: Any = None
) -> np.ndarray:
    """Plot the series colored by its decoded states, above the posterior state probabilities.

    Parameters
    ----------
    model : fastdtw.hmm.HiddenMarkovModel
        A fitted model. Its `predict` method gives the colors, and `predict_proba` gives the probabilities.
    X : array-like of shape (frames,) or (frames, channels), or a collection of such arrays
        The observations. Several sequences are concatenated in the plot.
    lengths : array-like of shape (sequences,), optional
        The lengths of the sequences that are concatenated in `X`.
    channel : int or str, default=0
        The index or the name of the channel to draw.
    axes : two matplotlib.axes.Axes, optional
        The axes for the series and for the probabilities. By default, a new figure is created.

    Returns
    -------
    ndarray of two matplotlib.axes.Axes

    See Also
    --------
    fastdtw.hmm.GaussianHMM : A hidden Markov model with Gaussian emissions.

    Examples
    --------
    >>> from fastdtw.hmm import GaussianHMM
    >>> from fastdtw.plot import plot_states
    >>> x = [0.1, -0.1, 0.0, 5.2, 4.8, 5.0]
    >>> series_ax, probability_ax = plot_states(GaussianHMM(2).fit(x), x)
    >>> probability_ax.get_ylabel()
    'probability'
    """
    if not isinstance(model, HiddenMarkovModel):
        raise TypeError(f"model must be a model from fastdtw.hmm, got {model!r:.80}; pass it before the series")
    frames = X
    times = read_time_axis(X)
    channel_names = get_channel_names(X)
    if is_sequence_collection(X, None, lengths):
        # Passing this collection to the model gives the states in the same order as the frames.
        X = read_collection(X, "X", missing=select_nan_policy(X))
        frames = X.frames
        times = None
        channel_names = X.columns
    frames = to_float_array(frames, "X")
    check_not_empty(frames, "X")
    channel, channel_label = resolve_channel(channel, channel_names)
    values = extract_channel(frames, channel, "X")
    states = model.predict(X, lengths)
    probabilities = model.predict_proba(X, lengths)
    if len(states) != len(values):
        raise ValueError("X must be one sequence, or several concatenated sequences with their lengths")

    if axes is None:
        _, axes = plt.subplots(2, figsize=(10, 4.5), height_ratios=[3, 1], sharex=True, layout="constrained")
    axes = validate_axes(axes, expected_count=2)
    series_ax, probability_ax = axes
    state_count = probabilities.shape[1]
    if state_count <= _MAX_LEGEND_SIZE:
        colors = plt.get_cmap("tab10")(np.arange(state_count))
        handles = [Line2D([], [], color=color, label=f"state {state}") for state, color in enumerate(colors)]
        series_ax.legend(handles=handles, loc="lower left", bbox_to_anchor=(0, 1), ncols=state_count, frameon=False)
    else:
        colors = plt.get_cmap("turbo")(np.linspace(0, 1, state_count))
    _draw_colored_series(series_ax, values, states, colors)
    _draw_probabilities(probability_ax, probabilities, colors)
    for ax in axes:
        ax.set_xlim(-0.5, len(values) - 0.5)
        ax.xaxis.set_major_locator(make_index_locator(10))
        label_index_axis(ax.xaxis, times)
        ax.spines[["right", "top"]].set_visible(False)
    series_ax.set(xlabel="", ylabel=channel_label)
    return axes


def _draw_colored_series(ax: Axes, values: FloatArray, states: IndexArray, colors: FloatArray) -> None:
    """Draw one segment per point, between the midpoints to its neighbors, so that one-frame states are visible."""
    indices = select_minmax_indices(values)
    points = np.column_stack([indices, values[indices]])
    point_colors = colors[states[indices]]
    padded_points = np.vstack([points[:1], points, points[-1:]])
    midpoints = (padded_points[:-1] + padded_points[1:]) / 2
    segments = np.stack([midpoints[:-1], points, midpoints[1:]], axis=1)
    ax.add_collection(LineCollection(list(segments), colors=point_colors, linewidths=select_line_width(values)))
    is_isolated = np.isnan(segments[:, ::2, 1]).all(axis=1) | (len(values) == 1)
    ax.scatter(points[is_isolated, 0], points[is_isolated, 1], s=4, c=point_colors[is_isolated])
    ax.autoscale_view()


def _draw_probabilities(ax: Axes, probabilities: FloatArray, colors: FloatArray) -> None:
    """Draw the (n, state_count) probabilities as stacked areas, averaged in bins for a long series."""
    frame_count = len(probabilities)
    bin_size = ceil(2 * frame_count / MAX_VERTEX_COUNT)
    bin_edges = np.r_[0:frame_count:bin_size, frame_count]
    bin_means = np.add.reduceat(probabilities, bin_edges[:-1]) / np.diff(bin_edges)[:, None]
    ax.stackplot(np.repeat(bin_edges, 2)[1:-1] - 0.5, np.repeat(bin_means, 2, axis=0).T, colors=colors, linewidth=0)
    ax.set(xlabel="frame", ylabel="probability", ylim=(0, 1))
