"""The plot of a series above its matrix profile, with its motifs and discords."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from fastdtw._inputs.dataframes.time_order import check_time_sorted
from fastdtw._inputs.integers import check_integer_array
from fastdtw._inputs.series import to_finite_array, to_float_array
from fastdtw._motifs import Discords, MatrixProfile, Motifs
from fastdtw._public import public
from fastdtw._typing import FloatArray, IndexArray, SeriesLike
from fastdtw.plot._drawing import PATH_COLOR, draw_series, make_index_locator
from fastdtw.plot._labels import get_channel_names, label_index_axis, read_time_axis, resolve_channel
from fastdtw.plot._validation import extract_channel, replace_invalid_with_nan, validate_axes

_MOTIF_COLORS = ("tab:blue", "tab:green", "tab:purple", "tab:cyan", "tab:olive", "tab:brown")


@public("fastdtw.plot")
def plot_matrix_profile(
    x: SeriesLike,
    profile: MatrixProfile,
    *,
    motifs: Motifs | SeriesLike | None = None,
    discords: Discords | SeriesLike | None = None,
    channel: int | str = 0,
    axes: Any = None,
) -> np.ndarray:
    """Plot a series above its matrix profile, and mark motifs and discords in both.

    Parameters
    ----------
    x : array-like of shape (n,) or (n, channels)
        The series.
    profile : MatrixProfile
        The result of `fastdtw.compute_matrix_profile` for x. Each distance is drawn at its subsequence's start.
    motifs : Motifs or array-like, optional
        The result of `fastdtw.find_motifs`, or the starts in x of each motif. For a search with `other`, pass
        ``motifs.indices[:, 0]``. The members of a motif share a color.
    discords : Discords or array-like, optional
        The result of `fastdtw.find_discords`, or their starts.
    channel : int or str, default=0
        The index or the name of the channel to draw.
    axes : two matplotlib.axes.Axes, optional
        The axes for the series and for the profile. By default, a new figure is created.

    Returns
    -------
    ndarray of two matplotlib.axes.Axes

    See Also
    --------
    fastdtw.compute_matrix_profile : Compute the profile.
    plot_matches : Plot the matches of one query.

    Examples
    --------
    >>> import numpy as np
    >>> from fastdtw import compute_matrix_profile, find_discords
    >>> from fastdtw.plot import plot_matrix_profile
    >>> x = np.sin(np.arange(300) / 5)
    >>> x[200:205] = 0
    >>> series_ax, profile_ax = plot_matrix_profile(x, compute_matrix_profile(x, 30), discords=find_discords(x, 30))
    >>> series_ax.get_title()
    'subsequences of 30 points'
    """
    if not isinstance(profile, MatrixProfile):
        raise TypeError(f"profile must be the result of compute_matrix_profile, got {profile!r:.80}")
    check_time_sorted(x, "x")
    channel, channel_label = resolve_channel(channel, get_channel_names(x))
    times = read_time_axis(x)
    values = extract_channel(to_float_array(x, "x"), channel, "x")
    distances = replace_invalid_with_nan(profile.distances)
    length = len(values) - len(distances) + 1
    if length < 1:
        raise ValueError(f"profile has {len(distances)} subsequences, but x has only {len(values)} points")
    motif_starts = _read_starts(motifs, "motifs", len(distances))
    discord_starts = _read_starts(discords, "discords", len(distances))

    if axes is None:
        _, axes = plt.subplots(2, figsize=(11, 4.5), sharex=True, layout="constrained")
    axes = validate_axes(axes, expected_count=2)
    draw_series(axes[0], values, color="0.3")
    draw_series(axes[1], distances, color="0.3")
    for rank, starts in enumerate(motif_starts):
        label = f"motif {rank + 1}" if rank < len(_MOTIF_COLORS) else None
        _mark_subsequences(axes, distances, starts.ravel(), length, _MOTIF_COLORS[rank % len(_MOTIF_COLORS)], label)
    if len(discord_starts):
        _mark_subsequences(axes, distances, discord_starts.ravel(), length, PATH_COLOR, "discord")
    if len(motif_starts) or len(discord_starts):
        axes[1].legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    axes[0].set(ylabel=channel_label, title=f"subsequences of {length:,} points")
    axes[1].set(xlabel="index in x", ylabel="neighbor distance")
    for ax in axes:
        ax.set_xlim(-0.5, len(values) - 0.5)
        ax.xaxis.set_major_locator(make_index_locator())
        ax.spines[["right", "top"]].set_visible(False)
        label_index_axis(ax.xaxis, times)
        ax.label_outer()
    return axes


def _read_starts(result: Any, name: str, start_count: int) -> IndexArray:
    """Return the starts that a search result or an array holds, with one entry or row per motif or discord."""
    indices = result.indices if isinstance(result, Motifs | Discords) else result
    if indices is None or np.size(indices) == 0:
        return np.empty(0, np.intp)
    starts = to_finite_array(np.atleast_1d(indices), name)
    check_integer_array(starts, name, minimum=0, maximum=start_count - 1, hint="they must be subsequence starts in x")
    return starts.astype(np.intp)


def _mark_subsequences(
    axes: np.ndarray, distances: FloatArray, starts: IndexArray, length: int, color: str, label: str | None
) -> None:
    series_ax: Axes = axes[0]
    for start in starts:
        series_ax.axvspan(start - 0.5, start + length - 0.5, facecolor=(color, 0.25), edgecolor=color, linewidth=0.6)
    axes[1].plot(starts, distances[starts], "o", color=color, label=label)
