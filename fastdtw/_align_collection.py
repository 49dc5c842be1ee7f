"""Alignment of all series of a collection onto their mean time axis."""

from typing import NamedTuple

import numpy as np

from fastdtw._engine.channels import split_channels
from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.registration import compute_mean_positions
from fastdtw._engine.warping import average_frames, sample_collection
from fastdtw._inputs.collection import Collection
from fastdtw._inputs.dataframes.time_order import check_time_sorted
from fastdtw._public import public
from fastdtw._typing import CollectionLike, Dist, FloatArray
from fastdtw.steps import StepsLike
from fastdtw.windows import WindowLike


@public("fastdtw")
class CollectionAlignment(NamedTuple):
    """The series of a collection on a common time axis of n points, where n is their mean length.

    Attributes
    ----------
    mean : ndarray of shape (n, ...)
        The mean of the observed values of `warped`.
    warped : ndarray of shape (count, n, ...)
        Each series, interpolated linearly at its `positions`.
    positions : ndarray of shape (count, n)
        The real index into each series at each point of the common axis. A row never decreases, and the rows average
        to evenly spaced times. Under `Independent`, each channel has its own, and the shape is that of `warped`.
    ids : ndarray of shape (count,) or None
        The id of each series, if the collection has ids.

    See Also
    --------
    align_collection : Compute this result.
    """

    mean: FloatArray
    warped: FloatArray
    positions: FloatArray
    ids: np.ndarray | None


@public("fastdtw")
def align_collection(
    X: CollectionLike,
    *,
    dist: Dist = "sqeuclidean",
    window: WindowLike = None,
    steps: StepsLike = None,
    missing: str | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> CollectionAlignment:
    """Warp all series onto their mean time axis, and average them there.

    Each series is aligned with the barycenter, and each point of the barycenter gets the mean of the times that are
    aligned with it. A feature of the resulting mean therefore occurs at its mean time in the series, whereas the
    timing of the barycenter itself is arbitrary.

    Parameters
    ----------
    X : array-like of shape (count, n) or (count, n, ...), list of series or SeriesCollection
        The series to align. Their lengths may differ. Time is the index within each series.
    dist : None, float, str, PointMetric or callable, default="sqeuclidean"
        The point cost; see `align`. Periodic channels are interpolated and averaged on the circle.
    window : Band, Itakura, Multiscale, Abstraction or Window, optional
        The cells that a path may visit; see `fastdtw.windows`. By default it may visit all.
    steps : str, StepPattern or elastic measure, default="symmetric1"
        The allowed moves and their costs; see `fastdtw.steps`. If they define no barycenter, the medoid replaces it.
        Under soft-DTW, the series are aligned with the soft barycenter by "symmetric1".
    missing : {None, "ignore", "interpolate"}, default=None
        How to treat NaN and masked values; see `dtw_distance`. With "ignore", gaps stay NaN in `warped`. A series with
        no observed frame is NaN in `warped` and `positions`, and does not affect the others.
    n_jobs : int, optional
        The number of threads; -1 is one per core. The result does not depend on it.
    progress : bool, optional
        Whether to show a progress bar. By default a long job shows one on a terminal or in a notebook.

    Returns
    -------
    CollectionAlignment
        The mean, the warped series and their positions.

    See Also
    --------
    barycenter : The average that minimizes the sum of distances.
    fastdtw.plot.plot_clusters : Plot clusters with this mean.

    Examples
    --------
    >>> from fastdtw import align_collection
    >>> result = align_collection([[0, 4, 0, 0, 0], [0, 0, 0, 6, 0]])
    >>> int(result.mean.argmax()), float(result.mean.max())
    (2, 5.0)
    >>> result.positions[:, 2].tolist()
    [1.0, 3.0]
    """
    check_time_sorted(X, "X")
    config, (series,) = DistanceConfig.from_options(dist, window, steps, missing=missing).read_collections({"X": X})
    if series.unobserved_mask.all():
        raise ValueError("X must have a series with an observed frame, but all are missing")
    length = round(float(series.lengths[~series.unobserved_mask].mean()))
    shape = len(series), length, *series.frame_shape
    if config.steps.is_independent:
        results = [
            _warp_collection(channel_config, channel_series, length, n_jobs, progress)
            for channel_config, channel_series, _ in split_channels(config, series, series)
        ]
        warped, positions = (np.stack(arrays, axis=2).reshape(shape) for arrays in zip(*results, strict=True))
    else:
        warped, positions = _warp_collection(config, series, length, n_jobs, progress)
    mean = average_frames(warped.reshape(len(series), length, -1), np.zeros(1, np.intp), config.metric)
    return CollectionAlignment(mean.reshape(shape[1:]), warped.reshape(shape), positions, series.ids)


def _warp_collection(
    config: DistanceConfig, series: Collection, length: int, n_jobs: int | None, progress: bool | None
) -> tuple[FloatArray, FloatArray]:
    """Compute the (count, length, channel_count) warped series and their (count, length) positions."""
    warped = np.full((len(series), length, series.channel_count), np.nan)
    positions = np.full((len(series), length), np.nan)
    observed = np.flatnonzero(~series.unobserved_mask)
    if len(observed):
        observed_series = series.take(observed)
        positions[observed] = compute_mean_positions(config, observed_series, length, n_jobs, progress)
        warped[observed] = sample_collection(observed_series, positions[observed], config.metric)
    return warped, positions
