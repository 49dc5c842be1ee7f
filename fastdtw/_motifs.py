"""The matrix profile under DTW, and the motifs and discords of a series."""

from typing import NamedTuple

from fastdtw._engine.search.discovery import complete_profile, select_discords, select_motifs
from fastdtw._engine.search.join import SubsequenceJoin
from fastdtw._engine.search.join_seeding import seed_join
from fastdtw._engine.search.request import DEFAULT_FIXED_LENGTH_WINDOW, make_search_config
from fastdtw._engine.search.subsequences import read_frames
from fastdtw._inputs.dataframes.time_order import check_time_sorted
from fastdtw._inputs.missing import MissingPolicy
from fastdtw._inputs.pair import read_pair
from fastdtw._inputs.scalars import check_integer
from fastdtw._public import public
from fastdtw._runtime.progress import ProgressBar
from fastdtw._runtime.scheduling import get_thread_count
from fastdtw._typing import Dist, FloatArray, IndexArray, SeriesLike
from fastdtw.windows import WindowLike


@public("fastdtw")
class MatrixProfile(NamedTuple):
    """The nearest neighbor of every subsequence of a series.

    Attributes
    ----------
    distances : ndarray of shape (n - length + 1,)
        The distance from ``x[i : i + length]`` to its nearest neighbor; inf if it has a gap or no neighbor.
    indices : ndarray of shape (n - length + 1,)
        The start of that neighbor, or -1.

    See Also
    --------
    compute_matrix_profile : Returns this.
    """

    distances: FloatArray
    indices: IndexArray


@public("fastdtw")
class Motifs(NamedTuple):
    """The closest pairs of subsequences, best first.

    Attributes
    ----------
    distances : ndarray of shape (k,)
        The distance within each pair.
    indices : ndarray of shape (k, 2)
        The start of a subsequence of x, and that of its neighbor.

    See Also
    --------
    find_motifs : Returns this.
    """

    distances: FloatArray
    indices: IndexArray


@public("fastdtw")
class Discords(NamedTuple):
    """The subsequences that are farthest from their nearest neighbors, farthest first.

    Attributes
    ----------
    distances : ndarray of shape (k,)
        The distance from each one to its nearest neighbor.
    indices : ndarray of shape (k,)
        The start of each one in x.

    See Also
    --------
    find_discords : Returns this.
    """

    distances: FloatArray
    indices: IndexArray


@public("fastdtw")
def compute_matrix_profile(
    x: SeriesLike,
    length: int,
    *,
    other: SeriesLike | None = None,
    znormalize: bool = True,
    dist: Dist = "sqeuclidean",
    window: WindowLike = None,
    exclusion: int | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> MatrixProfile:
    """Find the nearest neighbor under DTW of every subsequence of a series.

    The result is exact, and ties go to the earlier neighbor. Time is quadratic in n, and memory is linear. A frame with
    a NaN or masked channel is a gap, and subsequences that contain one are skipped.

    Parameters
    ----------
    x : array-like of shape (n,) or (n, ...)
        The series, with time on the first axis. All channels share one warping path.
    length : int
        The number of points in a subsequence.
    other : array-like of shape (m,) or (m, ...), optional
        The series in which to look for the neighbors. By default it is x.
    znormalize : bool, default=True
        Whether to scale each channel of each subsequence to mean 0 and population standard deviation 1. A constant
        channel becomes zeros.
    dist : None, float, str, PointMetric or callable, default="sqeuclidean"
        The point cost; `align` lists the names. A distance is the sum of the point costs, with no square root.
    window : Band, Itakura, Multiscale, Abstraction or Window, default=Band(fraction=0.1)
        The window between two subsequences. ``Band(0)`` allows no warping.
    exclusion : int, optional
        The minimum distance between the start of a subsequence and that of its neighbor in the same series. The
        default is `length`, so that they do not overlap.
    n_jobs : int, optional
        The number of threads; -1 is one per core. The result does not depend on it.
    progress : bool, optional
        Whether to show a progress bar. By default a long job shows one on a terminal or in a notebook.

    Returns
    -------
    MatrixProfile

    See Also
    --------
    find_motifs : The minima of the profile, found faster.
    find_discords : The maxima of the profile, found faster.
    fastdtw.plot.plot_matrix_profile : Plot the result.

    References
    ----------
    S. Alaee, K. Kamgar and E. Keogh, "Matrix Profile XXII: exact discovery of time series motifs under DTW", ICDM,
    2020.

    Examples
    --------
    >>> from fastdtw import compute_matrix_profile
    >>> profile = compute_matrix_profile([0, 5, 1, 9, 0, 5, 2], 3, znormalize=False)
    >>> profile.indices.tolist(), profile.distances[0].item()
    ([4, 4, -1, 0, 0], 1.0)
    """
    join = _create_join(x, length, other, znormalize, dist, window, exclusion, n_jobs)
    with ProgressBar(progress, len(join.distances), "subsequence") as bar:
        seed_join(join)
        complete_profile(join, bar)
    return MatrixProfile(join.distances, join.indices)


@public("fastdtw")
def find_motifs(
    x: SeriesLike,
    length: int,
    k: int = 1,
    *,
    other: SeriesLike | None = None,
    znormalize: bool = True,
    dist: Dist = "sqeuclidean",
    window: WindowLike = None,
    exclusion: int | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Motifs:
    """Find the k closest pairs of subsequences under DTW: the patterns that repeat.

    The search is exact and greedy: it takes the closest pair, then the closest whose members both start at least
    `exclusion` from those already chosen, and so on. Ties go to the earlier pair. Subsequences with a gap are skipped.

    Parameters
    ----------
    x : array-like of shape (n,) or (n, ...)
        The series, with time on the first axis.
    length : int
        The number of points in a subsequence.
    k : int, default=1
        The maximum number of pairs.
    other : array-like of shape (m,) or (m, ...), optional
        The series of each pair's second member. By default it is x.
    znormalize, dist, window : optional
        The distance between two subsequences; see `compute_matrix_profile`.
    exclusion : int, optional
        The minimum distance between the starts of any two chosen subsequences of one series. The default is `length`.
    n_jobs : int, optional
        The number of threads; -1 is one per core. The result does not depend on it.
    progress : bool, optional
        Whether to show a progress bar. By default a long job shows one on a terminal or in a notebook.

    Returns
    -------
    Motifs
        Fewer than k if no more exist.

    See Also
    --------
    find_subsequences : Find every occurrence of a motif.
    compute_matrix_profile : The nearest neighbor of every subsequence.

    Examples
    --------
    >>> import numpy as np
    >>> from fastdtw import find_motifs
    >>> x = np.random.default_rng(0).normal(size=500)
    >>> x[300:330] = 2 * x[100:130] + 5
    >>> find_motifs(x, 30).indices.tolist()
    [[100, 300]]
    """
    k = check_integer(k, "k", minimum=1)
    join = _create_join(x, length, other, znormalize, dist, window, exclusion, n_jobs)
    with ProgressBar(progress, len(join.distances), "subsequence") as bar:
        seed_join(join)
        return Motifs(*select_motifs(join, k, bar))


@public("fastdtw")
def find_discords(
    x: SeriesLike,
    length: int,
    k: int = 1,
    *,
    other: SeriesLike | None = None,
    znormalize: bool = True,
    dist: Dist = "sqeuclidean",
    window: WindowLike = None,
    exclusion: int | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Discords:
    """Find the k subsequences that are farthest under DTW from their nearest neighbors: the anomalies.

    The search is exact and greedy: it takes the maximum of the matrix profile, then the maximum that starts at least
    `exclusion` from those already chosen, and so on. Ties go to the earlier start. Subsequences with a gap or without a
    neighbor are skipped.

    Parameters
    ----------
    x : array-like of shape (n,) or (n, ...)
        The series, with time on the first axis.
    length : int
        The number of points in a subsequence. For a periodic series, about one period is usual.
    k : int, default=1
        The maximum number of discords.
    other : array-like of shape (m,) or (m, ...), optional
        A recording of normal behavior, in which to look for the neighbors. By default it is x, where an anomaly that
        occurs twice is its own neighbor.
    znormalize, dist, window : optional
        The distance between two subsequences; see `compute_matrix_profile`.
    exclusion : int, optional
        The minimum distance between the starts of two discords, and from a discord to its neighbor in x. The default
        is `length`.
    n_jobs : int, optional
        The number of threads; -1 is one per core. The result does not depend on it.
    progress : bool, optional
        Whether to show a progress bar. By default a long job shows one on a terminal or in a notebook.

    Returns
    -------
    Discords
        Fewer than k if no more exist.

    See Also
    --------
    compute_matrix_profile : The nearest neighbor of every subsequence.

    References
    ----------
    E. Keogh, J. Lin and A. Fu, "HOT SAX: efficiently finding the most unusual time series subsequence", ICDM, 2005.

    Examples
    --------
    >>> import numpy as np
    >>> from fastdtw import find_discords
    >>> x = np.sin(np.arange(1000) / 5)
    >>> x[600:605] = 0
    >>> start = find_discords(x, 30).indices[0]
    >>> bool(600 - 30 < start < 605)  # it overlaps the anomaly
    True
    """
    k = check_integer(k, "k", minimum=1)
    join = _create_join(x, length, other, znormalize, dist, window, exclusion, n_jobs)
    with ProgressBar(progress, k, "discord") as bar:
        seed_join(join)
        return Discords(*select_discords(join, k, bar))


def _create_join(
    x: SeriesLike,
    length: int,
    other: SeriesLike | None,
    znormalize: bool,
    dist: Dist,
    window: WindowLike,
    exclusion: int | None,
    n_jobs: int | None,
) -> SubsequenceJoin:
    """Validate the arguments that the three functions share."""
    length = check_integer(length, "length", minimum=2 if znormalize else 1)
    exclusion = length if exclusion is None else check_integer(exclusion, "exclusion", minimum=1)
    thread_count = get_thread_count(n_jobs)
    config = make_search_config(dist, DEFAULT_FIXED_LENGTH_WINDOW if window is None else window, None, znormalize)
    check_time_sorted(x, "x")
    check_time_sorted(other, "other")
    x_values, y_values = read_pair(
        x, x if other is None else other, ("x", "other"), missing=MissingPolicy.IGNORE, metric=config.metric
    )
    if other is None and len(x_values) < length + exclusion:
        raise ValueError(
            f"x must have at least length + exclusion = {length} + {exclusion} points, so that a subsequence has a "
            f"neighbor; got {len(x_values)}"
        )
    if min(len(x_values), len(y_values)) < length:
        raise ValueError(
            f"x and other must each have at least length={length} points, got {len(x_values)} and {len(y_values)}"
        )
    config.check_shape(length, length)
    x_frames = read_frames(x_values, "x")
    y_frames = None if other is None else read_frames(y_values, "other")
    for frames in filter(None, (x_frames, y_frames)):
        config.metric.check_frames(frames.values, frames.name)
    return SubsequenceJoin(config, x_frames, y_frames, length, bool(znormalize), exclusion, thread_count)
