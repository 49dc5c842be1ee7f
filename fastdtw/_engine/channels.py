"""Split series into channels and combine the channels' distances, for ``steps=Independent``."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from fastdtw._engine.config import DistanceConfig
from fastdtw._inputs.collection import Collection, create_collection
from fastdtw._inputs.missing import MissingPolicy
from fastdtw._typing import FloatArray


def split_channels(
    config: DistanceConfig, xs: Collection, ys: Collection, max_group_size: int = 1
) -> Iterator[tuple[DistanceConfig, Collection, Collection]]:
    """Yield the distance of each channel, and both collections reduced to that channel.

    If the channels share a built-in cost, each item stacks up to `max_group_size` of them: channel c of series i is
    then at index ``c * len(xs) + i``.
    """
    group_size = 1 if config.metric.has_channel_options or config.metric.is_custom else max_group_size
    packed = xs.pack_frames(), ys.pack_frames()  # A selection may refer to a much larger array.
    for channel in range(0, xs.channel_count, group_size):
        x_group, y_group = (_stack_channels(series, slice(channel, channel + group_size)) for series in packed)
        yield config.select_channel(channel, xs.channel_count).compile_metric(x_group, y_group), x_group, y_group


def sum_channel_distances(channel_distances: Iterable[FloatArray | float]) -> FloatArray:
    """Add the channels' distances in order.

    A NaN distance, from a channel that one series never observes, counts as the mean of the others. A partly missing
    frame follows the same rule.
    """
    distances = np.array(list(channel_distances))
    sums = distances.cumsum(axis=0)[-1]  # The rounding of `sum` would depend on the pair count.
    if not np.isnan(sums).any():
        return sums
    observed_counts = np.count_nonzero(~np.isnan(distances), axis=0)
    factors = len(distances) / np.where(observed_counts > 0, observed_counts, np.nan)
    return np.nancumsum(distances, axis=0)[-1] * factors


def _stack_channels(series: Collection, channels: slice) -> Collection:
    """Copy these channels of packed series into a collection of shape-(n,) series, in channel-major order."""
    frames = np.ascontiguousarray(series.frames[:, channels].T)
    indices = np.arange(len(frames) * len(series)) % len(series)
    stacked = create_collection(
        frames.reshape(-1, 1), series.lengths[indices], series.name, frame_shape=(), missing=MissingPolicy.IGNORE
    )
    ids = None if series.ids is None else series.ids[indices]
    return replace(stacked, source_indices=series.source_indices[indices], ids=ids)
