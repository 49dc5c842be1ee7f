"""Robust location and scale estimates, which make training invariant to the units of the data."""

from dataclasses import dataclass

import numpy as np

from fastdtw._inputs.collection import Collection
from fastdtw._typing import FloatArray, IndexArray

_SAMPLE_SIZE = 1024
# Multiples of the golden ratio are evenly distributed and aperiodic. A fixed stride could select the same time index
# in every sequence.
_SAMPLE_POSITIONS = np.sort(np.arange(_SAMPLE_SIZE) * (5**0.5 - 1) / 2 % 1)
_TRIM_FRACTION = 0.05  # excluded at each end, so that outliers do not affect the scale

_MIN_STD_PER_SCALE = 1e-3
_DENSE_INTERVAL_SIZE = 16  # in distinct values
_MIN_STD_PER_DENSE_INTERVAL = 0.2
_MIN_STEP_PER_SCALE = 1e-9  # closer values are the same reading, computed in different ways
_MIN_FLICKER_RATE = 0.005  # per frame
_MIN_FLICKER_COUNT = 4
_CONSTANT_CHANNEL_FLOOR = 1e-3  # arbitrary: it shifts the log-density of every state equally
_ROUNDING_ERROR_ULPS = 100

_MAX_SCALE = 1e130  # the variance of a larger scale, or of one below the reciprocal, is outside the float64 range
_MAX_RESIDUAL = 1e140  # both absolute and relative to the scale; larger residuals overflow when squared
_OUTLIER_THRESHOLD = 10  # in scales from the center
_OFFSET_THRESHOLD = 1e3  # in scales from zero; sums of frames with a larger center lose precision


@dataclass(frozen=True, eq=False)
class RobustScale:
    """Per-channel location and scale of training frames with d channels."""

    center: FloatArray  # (d,) medians
    scale: FloatArray  # (d,) half the trimmed range, or half the full range if that vanishes; 0 only if constant
    sorted_sample: FloatArray  # (d, sample size)
    flicker_sample: FloatArray  # (d, sample size); the size of a change that the next frame reverses exactly, or 0

    @classmethod
    def from_frames(cls, frames: FloatArray, lengths: IndexArray, name: str) -> "RobustScale":
        """Estimate the scale of concatenated sequences, or raise ValueError if float64 cannot hold their variance."""
        rows = np.arange(min(len(frames), _SAMPLE_SIZE))
        if len(frames) > _SAMPLE_SIZE:
            rows = (_SAMPLE_POSITIONS * len(frames)).astype(np.intp)
        sample = frames[rows]
        sorted_sample = sample.T.copy()
        sorted_sample.sort()
        trim_count = int(_TRIM_FRACTION * len(sample))
        scale = sorted_sample[:, -1 - trim_count] / 2 - sorted_sample[:, trim_count] / 2
        for channel in np.flatnonzero(scale < 1 / _MAX_SCALE):
            scale[channel] = frames[:, channel].max() / 2 - frames[:, channel].min() / 2
        invalid_mask = (scale > _MAX_SCALE) | ((scale > 0) & (scale < 1 / _MAX_SCALE))
        if invalid_mask.any():
            channel = invalid_mask.argmax()
            raise ValueError(
                f"channel {channel} of {name} varies by about {scale[channel]:.0e}, "
                "so its variance is outside the float64 range; rescale it"
            )
        previous = frames.take(rows - 1, axis=0, mode="wrap")
        is_reversed = previous == frames.take(rows + 1, axis=0, mode="wrap")
        flicker_sample = 2 * abs(sample / 2 - previous / 2).clip(max=_MAX_RESIDUAL) * is_reversed
        estimate = cls(sorted_sample[:, len(sample) // 2], scale, sorted_sample, flicker_sample.T)
        estimate._check_residuals(frames, lengths, name)
        return estimate

    @property
    def offset(self) -> FloatArray:
        """The (d,) values to subtract from frames before summation; 0 for channels that need no centering."""
        return np.where(abs(self.center) > _OFFSET_THRESHOLD * self.scale, self.center, 0)

    def compute_variance_floor(self, min_covar: float | None) -> FloatArray:
        """Compute the (d,) minimum variances, which are large enough that states cannot fit rounding errors."""
        is_varying = self.scale > 0
        floor: FloatArray | float
        if min_covar is None:
            floor = np.where(
                is_varying, self._adjust_for_rounding(self._compute_min_std()) ** 2, _CONSTANT_CHANNEL_FLOOR
            )
        else:
            floor = min_covar
        # A constant channel is centered exactly, so it has no rounding error and needs only a positive floor.
        constant_resolution = 0 if min_covar else np.spacing(1)
        resolution = np.where(is_varying, np.spacing(abs(self.center) + self.scale), constant_resolution)
        return np.maximum(floor, (_ROUNDING_ERROR_ULPS * resolution) ** 2)

    def _compute_min_std(self) -> FloatArray:
        """Compute the (d,) minimum standard deviations.

        Each is a fraction of the scale or, if smaller, a fraction of the width of the densest interval of distinct
        values, which may belong to a low-variance state.
        """
        min_std = _MIN_STD_PER_SCALE * self.scale
        sample_size = self.sorted_sample.shape[1]
        interval_size = min(_DENSE_INTERVAL_SIZE, max(2, sample_size // 8))
        if sample_size <= interval_size:
            return min_std
        # Duplicates only narrow an interval, so these lower bounds exclude most channels without calling np.unique.
        min_widths = (self.sorted_sample[:, interval_size:] - self.sorted_sample[:, :-interval_size]).min(axis=1)
        for channel in np.flatnonzero(_MIN_STD_PER_DENSE_INTERVAL * min_widths < min_std):
            distinct_values = np.unique(self.sorted_sample[channel])
            width = (distinct_values[interval_size:] - distinct_values[:-interval_size]).min(initial=np.inf)
            min_std[channel] = min(min_std[channel], max(_MIN_STD_PER_DENSE_INTERVAL * width, 1 / _MAX_SCALE))
        return min_std

    def _adjust_for_rounding(self, min_std: FloatArray) -> FloatArray:
        """Adjust the (d,) minimum standard deviations of channels that are rounded to a step, such as integers.

        Rounding has a standard deviation of ``step / sqrt(12)``. A higher floor would widen a state that spans a few
        steps. Where noise flickers by one step, a lower floor would let a state collapse onto one of the values.
        """
        is_repeat = self.sorted_sample[:, 2:] == self.sorted_sample[:, :-2]  # pairs also occur by chance
        min_std = min_std.copy()
        for channel in np.flatnonzero(is_repeat.any(axis=1)):
            repeated_values = np.unique(self.sorted_sample[channel, 2:][is_repeat[channel]])
            gaps = np.diff(repeated_values)
            gaps = gaps[gaps > _MIN_STEP_PER_SCALE * self.scale[channel]]
            if len(gaps) == 0:
                continue
            step = gaps.min()
            flicker_count = np.count_nonzero(abs(self.flicker_sample[channel] - step) < step / 2)
            is_noisy = len(gaps) > 1 and flicker_count >= max(_MIN_FLICKER_COUNT, len(is_repeat.T) * _MIN_FLICKER_RATE)
            rounding_std = max(step / 12**0.5, 1 / _MAX_SCALE)
            min_std[channel] = rounding_std if is_noisy else min(min_std[channel], rounding_std)
        return min_std

    def _check_residuals(self, frames: FloatArray, lengths: IndexArray, name: str) -> None:
        """Raise ValueError if a value is so far from its channel's center that the variance would overflow."""
        half_limits = _MAX_RESIDUAL / 2 * np.where(self.scale > 0, np.minimum(self.scale, 1), 1)
        if np.vdot(frames, frames) <= half_limits.min() ** 2:  # much faster than the per-channel test
            return
        invalid_mask = abs(frames / 2 - self.center / 2) > half_limits
        if invalid_mask.any():
            row, channel = np.argwhere(invalid_mask)[0]
            sequence_index = lengths.cumsum().searchsorted(row, side="right")
            frame_index = row - lengths[:sequence_index].sum()
            raise ValueError(
                f"sequence {sequence_index} of {name} has {frames[row, channel]:g} at frame {frame_index}, an outlier "
                f"that puts the variance of channel {channel} outside the float64 range; remove or rescale it"
            )


def compute_channel_variances(collection: Collection, fallback_variances: FloatArray | float) -> FloatArray:
    """Compute the (d,) variances over all frames, with `fallback_variances` for constant channels.

    Outliers are clipped first, because a single one could raise the variance floor of every state above the signal.
    """
    frames = collection.pack_frames().frames
    estimate = RobustScale.from_frames(frames, collection.lengths, collection.name)
    limit = _OUTLIER_THRESHOLD * estimate.scale
    variances = np.clip(frames - estimate.center, -limit, limit).var(axis=0)
    return np.where(limit > 0, variances, fallback_variances)
