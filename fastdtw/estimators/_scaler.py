"""Z-normalization, of each series or of a whole collection."""

from typing import NamedTuple

import numpy as np
from sklearn.utils.validation import check_is_fitted

from fastdtw._inputs.collection import Collection
from fastdtw._inputs.scalars import check_choice
from fastdtw._public import public
from fastdtw._typing import FloatArray, IndexArray
from fastdtw.estimators._per_series import PerSeriesTransformer

_CONSTANT_TOLERANCE_ULPS = 4  # A channel whose range is at most this many ULPs counts as constant.


@public("fastdtw.estimators")
class SeriesScaler(PerSeriesTransformer):
    """Scale each channel to mean 0 and standard deviation 1, within each series or over the training data.

    Missing values, including padding, are excluded from the statistics and stay NaN. The output has the format of the
    input: a `SeriesCollection` for a `SeriesCollection` or xarray data, an array for an array, a list for a list of
    series, pandas objects with their labels, and a dict for a dict or a group-by.

    Parameters
    ----------
    per : {"series", "channel"}, default="series"
        "series" scales each series by its own statistics, which removes its level and amplitude. Calling `fit` is then
        optional, and a channel that is constant up to rounding error becomes zeros. "channel" applies one mean and one
        standard deviation per channel, from `fit`, to all series. That makes channels in different units comparable,
        and preserves the differences between series.

    Attributes
    ----------
    mean_, scale_ : ndarray of shape (channels,)
        The mean and the standard deviation of each channel over all training frames, with a scale of 1 for a constant
        channel. Defined only for ``per="channel"``.
    ids_ : ndarray of shape (count,) or None
        The ids of the training series, or None if X had no ids.
    n_channels_in_ : int
        The number of channels in the training series.

    See Also
    --------
    SeriesDerivative : Replace each series by its slope.

    Examples
    --------
    >>> from fastdtw.estimators import SeriesScaler
    >>> [series.tolist() for series in SeriesScaler().fit_transform([[10, 30], [7, 7, 7]])]
    [[-1.0, 1.0], [0.0, 0.0, 0.0]]
    >>> SeriesScaler(per="channel").fit_transform([[10, 10], [30, 30]]).tolist()
    [[-1.0, -1.0], [1.0, 1.0]]
    """

    mean_: FloatArray
    scale_: FloatArray

    def __init__(self, per: str = "series"):
        self.per = per

    def _requires_fit(self) -> bool:
        return isinstance(self.per, str) and self.per == "channel"

    def _fit_series(self, series: Collection) -> None:
        check_choice(self.per, "per", ("series", "channel"))
        if self.per == "series":
            if hasattr(self, "mean_"):
                del self.mean_, self.scale_
            return
        moments = _compute_moments(series.frames, np.array([len(series.frames)]), series.dtype)
        self.mean_ = np.ldexp(moments.means, moments.exponents)[0]
        self.scale_ = np.where(moments.is_varying, np.ldexp(moments.standard_deviations, moments.exponents), 1)[0]

    def _transform_frames(self, series: Collection) -> FloatArray:
        if self.per == "channel":
            check_is_fitted(self, "mean_")
            return (series.frames - self.mean_) / self.scale_
        moments = _compute_moments(series.frames, series.lengths, series.dtype)
        scores = moments.residuals
        scores /= np.repeat(np.where(moments.is_varying, moments.standard_deviations, np.inf), series.lengths, axis=0)
        scores += 0  # Converts -0.0 to 0.0.
        return scores


class _Moments(NamedTuple):
    """Statistics of shape (segment_count, channel_count), in units of ``2 ** exponents``."""

    exponents: np.ndarray
    means: FloatArray
    standard_deviations: FloatArray
    is_varying: np.ndarray
    residuals: FloatArray  # Shape (frame_count, channel_count): each frame minus the mean of its segment.


def _compute_moments(frames: FloatArray, lengths: IndexArray, input_dtype: np.dtype) -> _Moments:
    """Compute the statistics of the observed values in consecutive segments of `frames`."""
    offsets = lengths.cumsum() - lengths
    is_missing = np.isnan(frames)
    has_gaps = is_missing.any()
    counts = np.maximum(np.add.reduceat(~is_missing, offsets, dtype=np.intp), 1) if has_gaps else lengths[:, None]

    def average_per_segment(values: FloatArray) -> FloatArray:
        return np.add.reduceat(np.where(is_missing, 0, values) if has_gaps else values, offsets) / counts

    def repeat_per_frame(values: np.ndarray) -> np.ndarray:
        return np.repeat(values, lengths, axis=0)

    maxima = np.fmax.reduceat(frames, offsets)
    minima = np.fmin.reduceat(frames, offsets)

    # Scaling by a power of two is exact, and prevents overflow and underflow in the squares.
    _, exponents = np.frexp(np.maximum(maxima, -minima))
    residuals = np.ldexp(frames, repeat_per_frame(-exponents))
    minima = np.ldexp(minima, -exponents)
    ulp = np.finfo(np.float32 if input_dtype == np.float32 else np.float64).epsneg  # For values in [0.5, 1).
    is_varying = np.ldexp(maxima, -exponents) - minima > _CONSTANT_TOLERANCE_ULPS * ulp

    # Subtracting the minimum removes a large offset exactly, which subtracting the mean would not.
    residuals -= repeat_per_frame(minima)
    mean_excesses = average_per_segment(residuals)
    residuals -= repeat_per_frame(mean_excesses)
    standard_deviations = np.sqrt(average_per_segment(residuals * residuals))
    return _Moments(exponents, minima + mean_excesses, standard_deviations, is_varying, residuals)
