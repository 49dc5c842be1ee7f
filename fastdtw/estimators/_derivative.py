"""Slope estimation for derivative DTW."""

import numpy as np

from fastdtw._inputs.collection import Collection
from fastdtw._public import public
from fastdtw._typing import FloatArray, IndexArray
from fastdtw.estimators._per_series import PerSeriesTransformer


@public("fastdtw.estimators")
class SeriesDerivative(PerSeriesTransformer):
    """Replace each channel of each series by its slope, so that later distances ignore constant offsets.

    The slope at i is Keogh and Pazzani's estimate, ``((x[i] - x[i-1]) + (x[i+1] - x[i-1]) / 2) / 2``. The endpoints
    copy the adjacent slopes, so the length is preserved. In a series of two points, both slopes are their difference;
    the slope of a single point is 0. Missing values stay NaN, and the differences next to them are taken to the nearest
    observed points and divided by the number of frames between them.

    Calling `fit` is optional. The output has the format of the input.

    Attributes
    ----------
    ids_ : ndarray of shape (count,) or None
        The ids of the training series, or None if X had no ids.
    n_channels_in_ : int
        The number of channels in the training series.

    See Also
    --------
    SeriesScaler : Remove each series' offset and scale.

    References
    ----------
    E. Keogh and M. Pazzani, "Derivative dynamic time warping", SIAM International Conference on Data Mining, 2001.

    Examples
    --------
    >>> from fastdtw.estimators import SeriesDerivative
    >>> SeriesDerivative().fit_transform([[0, 1, 4, 9]]).tolist()
    [[1.5, 1.5, 3.5, 3.5]]
    """

    def _transform_frames(self, series: Collection) -> FloatArray:
        is_missing = np.isnan(series.frames)
        if not is_missing.any():
            return _estimate_slopes(series.frames, np.arange(len(series.frames), dtype=float)[:, None], series.lengths)
        slopes = np.full_like(series.frames, np.nan)
        observed_counts = np.add.reduceat(~is_missing, series.offsets, dtype=np.intp)
        for channel, lengths in enumerate(observed_counts.T):
            rows = np.flatnonzero(~is_missing[:, channel])
            slopes[rows, channel] = _estimate_slopes(series.frames[rows, channel], rows, lengths[lengths > 0])
        return slopes


def _estimate_slopes(values: FloatArray, times: np.ndarray, lengths: IndexArray) -> FloatArray:
    """Estimate the slopes of concatenated series. `times` is increasing, and broadcasts against `values`."""
    slopes = np.empty_like(values)
    backward_slopes = (values[1:-1] - values[:-2]) / (times[1:-1] - times[:-2])
    central_slopes = (values[2:] - values[:-2]) / (times[2:] - times[:-2])
    slopes[1:-1] = (backward_slopes + central_slopes) / 2

    # The estimates at the endpoints span two adjacent series, so they are overwritten.
    last_indices = lengths.cumsum() - 1
    first_indices = last_indices - lengths + 1
    has_interior = lengths > 2
    slopes[first_indices[has_interior]] = slopes[first_indices[has_interior] + 1]
    slopes[last_indices[has_interior]] = slopes[last_indices[has_interior] - 1]
    first_indices = first_indices[~has_interior]
    last_indices = last_indices[~has_interior]
    durations = np.maximum(times[last_indices] - times[first_indices], 1)
    slopes[first_indices] = slopes[last_indices] = (values[last_indices] - values[first_indices]) / durations
    return slopes
