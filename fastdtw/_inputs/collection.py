"""The validated container for a collection of series, and the functions that build it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from fastdtw._inputs.dataframes.columns import check_columns, check_time_order
from fastdtw._inputs.dataframes.sort_keys import IdContext
from fastdtw._inputs.dataframes.times import convert_unit, find_common_unit, get_unit
from fastdtw._inputs.layout import create_single_frame_error, warn_if_channels_first
from fastdtw._inputs.messages import format_item
from fastdtw._inputs.missing import (
    MissingPolicy,
    check_finite,
    check_no_gaps,
    check_no_infinity,
    fill_masked,
    strip_padding,
)
from fastdtw._inputs.series import create_channel_mismatch_error, read_series, to_frames
from fastdtw._inputs.stacking import stack_series
from fastdtw._kernels.pairs import MagnitudeClass, classify_magnitudes
from fastdtw._typing import CollectionLike, FloatArray, IndexArray, SeriesLike

_FLOAT64 = np.dtype(np.float64)
_NOT_FINITE = int(MagnitudeClass.NOT_FINITE)  # the largest class; NumPy compares with an int faster than with an enum


@dataclass(frozen=True, eq=False)
class Collection:
    """Series that share one array of frames: series i is ``frames[offsets[i]:offsets[i] + lengths[i]]``."""

    frames: FloatArray  # (frame_count, channel_count); may share the input's memory
    offsets: IndexArray
    lengths: IndexArray
    magnitudes: np.ndarray  # the `MagnitudeClass` of each series
    frame_shape: tuple[int, ...]  # of the input: () for series of shape (n,); its product is the channel count
    name: str  # of the parameter, for error messages
    source_indices: IndexArray  # the index of each series in the input, for error messages
    ids: np.ndarray | None = None  # the id of each series of a mapping or a long table
    columns: list[Any] | None = None  # the channel names
    time_columns: list[Any] | None = None  # the column names of a table with one series per row
    dtype: np.dtype = _FLOAT64  # before conversion
    id_context: IdContext | None = None  # for matching labels to the whole input; a selection has none
    row_index: Any = None  # the pandas index of a table with one series per row; a selection has none

    @property
    def channel_count(self) -> int:
        return self.frames.shape[1]

    @property
    def is_flat(self) -> bool:
        """Whether the input series had shape (n,)."""
        return not self.frame_shape

    @property
    def shaped_frames(self) -> FloatArray:
        """A view of `frames` with shape (frame_count, *frame_shape)."""
        return self.frames.reshape(len(self.frames), *self.frame_shape)

    @cached_property
    def unobserved_mask(self) -> np.ndarray:
        """Whether each series consists entirely of NaN."""
        unobserved_mask = np.asarray(np.isnan(self.frames[self.offsets]).all(axis=1))
        if unobserved_mask.any():  # only the series that begin with a missing frame are scanned
            candidates = self.take(np.flatnonzero(unobserved_mask)).pack_frames()
            starts = candidates.offsets * self.channel_count
            unobserved_mask[unobserved_mask] = np.logical_and.reduceat(np.isnan(candidates.frames).ravel(), starts)
        return unobserved_mask

    @property
    def unit(self) -> str | None:
        """The time unit of the values, if they were dates or durations."""
        return get_unit(self.dtype)

    @cached_property
    def common_length(self) -> int | None:
        """The length of every series, or None if the lengths differ."""
        is_uniform = self.lengths.argmin() == self.lengths.argmax()  # less call overhead than min and max
        return int(self.lengths[0]) if is_uniform else None

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, index: int) -> FloatArray:
        """Return a view of one series, of shape (n, *frame_shape)."""
        frames = self.frames[self.offsets[index] : self.offsets[index] + self.lengths[index]]
        return frames.reshape(len(frames), *self.frame_shape)

    def __iter__(self) -> Iterator[FloatArray]:
        return (self[index] for index in range(len(self)))

    def format_label(self, index: int) -> str:
        """Format the expression that selects a series from the input, such as ``X[3]`` or ``X['a']``."""
        return format_item(self.name, int(self.source_indices[index]) if self.ids is None else self.ids[index])

    def take(self, selection: IndexArray | slice) -> "Collection":
        """Select series without copying their frames."""
        if isinstance(selection, slice) and selection.indices(len(self)) == (0, len(self), 1):
            return self
        return Collection(  # several times faster than `dataclasses.replace`
            self.frames,
            np.ascontiguousarray(self.offsets[selection]),
            np.ascontiguousarray(self.lengths[selection]),
            np.ascontiguousarray(self.magnitudes[selection]),
            self.frame_shape,
            self.name,
            np.ascontiguousarray(self.source_indices[selection]),
            None if self.ids is None else self.ids[selection],
            self.columns,
            self.time_columns,
            self.dtype,
        )

    def convert_unit(self, unit: str | None) -> "Collection":
        """Convert dates or durations to `unit`. A collection of plain numbers is returned unchanged."""
        frames = convert_unit(self.frames, self.unit, unit, self.name)
        return self if frames is self.frames else replace(self, frames=frames, dtype=np.dtype(unit))

    def pack_frames(self) -> "Collection":
        """Return a copy whose `frames` contain exactly its series, in order."""
        offsets = self.lengths.cumsum() - self.lengths
        rows = np.repeat(self.offsets - offsets, self.lengths) + np.arange(self.lengths.sum())
        return replace(self, frames=self.frames.take(rows, axis=0), offsets=offsets)

    def __reduce__(self) -> tuple[Any, ...]:
        # A selection that is sent to another process serializes only its own frames.
        packed = self.pack_frames()
        return _restore_collection, tuple(getattr(packed, field.name) for field in fields(packed))


def _restore_collection(*values: Any) -> Collection:
    """Unpickle a collection with plain ndarrays, although joblib passes large arrays to workers as memmaps."""
    arguments: list[Any] = [np.asarray(value) if isinstance(value, np.memmap) else value for value in values]
    return Collection(*arguments)


def read_collections(
    named_values: Mapping[str, CollectionLike], *, missing: MissingPolicy = MissingPolicy.REJECT
) -> list[Collection]:
    """Read the collections of one call, check them against each other, and convert them to a common time unit."""
    collections = [read_collection(values, name, missing=missing) for name, values in named_values.items()]
    first = collections[0]
    for other in collections[1:]:
        check_compatible(first, other)
    if first.channel_count > 1:
        raw_inputs = {name: values for name, values in named_values.items() if not isinstance(values, Collection)}
        if raw_inputs and all(collection.lengths.max() == 1 for collection in collections):
            name, values = next(iter(raw_inputs.items()))
            raise create_single_frame_error(values, name, first.channel_count)
        warn_if_channels_first(raw_inputs)
    unit = find_common_unit((collection.name, collection.unit) for collection in collections)
    return collections if unit is None else [collection.convert_unit(unit) for collection in collections]


def read_collection(values: CollectionLike, name: str, *, missing: MissingPolicy = MissingPolicy.REJECT) -> Collection:
    """Convert any accepted collection format, and apply the missing-value policy. A `Collection` is returned as is."""
    if isinstance(values, Collection):
        return values
    input_frames, lengths, dtype, id_list, columns, time_columns, id_context = stack_series(values, name)
    row_index = values.index if id_list is None and hasattr(type(values), "iloc") else None
    ids = None if id_list is None else np.fromiter(id_list, object, len(id_list))
    frames = fill_masked(input_frames)
    frames = frames.reshape(len(frames), -1)
    offsets, magnitudes = _index_series(frames, lengths, missing.accepts_gaps)
    frame_shape = input_frames.shape[1:]
    collection = Collection(
        frames,
        offsets,
        lengths,
        magnitudes,
        frame_shape,
        name,
        np.arange(len(lengths)),
        ids,
        columns,
        time_columns,
        dtype,
        id_context,
        row_index,
    )
    index = int(magnitudes.argmax())
    if magnitudes[index] != _NOT_FINITE:
        return collection
    if missing.accepts_gaps:  # The magnitudes disregard NaN, so this series contains infinity.
        check_no_infinity(collection[index], collection.format_label(index))
        return collection

    if missing.strips_padding:
        collection = _strip_collection_padding(collection)
    rejects_nan = missing is MissingPolicy.REJECT
    rejects_masked = not missing.allows_masked and np.ma.is_masked(input_frames)
    if rejects_nan or rejects_masked:
        for index in np.flatnonzero(collection.magnitudes == _NOT_FINITE).tolist():
            series = input_frames[offsets[index] : offsets[index] + collection.lengths[index]]
            if rejects_nan or np.ma.is_masked(series):
                check_no_gaps(series, collection.format_label(index))
    return collection


def create_collection(
    frames: FloatArray,
    lengths: IndexArray,
    name: str,
    *,
    frame_shape: tuple[int, ...] | None = None,
    missing: MissingPolicy = MissingPolicy.REJECT,
) -> Collection:
    """Wrap C-contiguous (frame_count, channel_count) `frames` and positive `lengths` that sum to frame_count.

    The lengths are explicit, so no policy strips padding. `frame_shape` defaults to (channel_count,).
    """
    frames = np.asarray(frames)  # a fitted estimator may have been loaded with memmaps
    if frame_shape is None:
        frame_shape = frames.shape[1:]
    offsets, magnitudes = _index_series(frames, lengths, missing.accepts_gaps)
    collection = Collection(frames, offsets, lengths, magnitudes, frame_shape, name, np.arange(len(lengths)))
    if missing is MissingPolicy.REJECT:
        index = int(magnitudes.argmax())
        if magnitudes[index] == _NOT_FINITE:
            check_finite(collection[index], collection.format_label(index))
    return collection


def check_compatible(xs: Collection, ys: Collection) -> None:
    """Check that two collections agree in their channels and in the order of their columns."""
    if not _are_compatible_shapes(xs.frame_shape, ys.frame_shape):
        raise create_channel_mismatch_error(xs[0], ys[0], (xs.format_label(0), ys.format_label(0)))
    if xs.columns and ys.columns:
        check_columns(ys.columns, xs.columns, (ys.format_label(0), xs.format_label(0)))
    if xs.time_columns is not ys.time_columns:
        check_time_order(ys.time_columns, xs.time_columns, (ys.name, xs.name))


def read_compatible_series(collection: Collection, values: SeriesLike, name: str) -> FloatArray:
    """Convert one series, such as an initial barycenter, to finite (n, channels) frames in the collection's unit."""
    series = read_series(values, name)
    frames = to_frames(strip_padding(series.values), name)
    names = (name, collection.format_label(0))
    if not _are_compatible_shapes(series.values.shape[1:], collection.frame_shape):
        raise create_channel_mismatch_error(series.values, collection[0], names)
    check_columns(series.columns, collection.columns, names)
    return convert_unit(frames, series.unit, collection.unit, name)


def _are_compatible_shapes(frame_shape: tuple[int, ...], other_shape: tuple[int, ...]) -> bool:
    """Return whether two frame shapes are equal, or one is the flattened form of the other."""
    if frame_shape == other_shape:
        return True
    return prod(frame_shape) == prod(other_shape) and min(len(frame_shape), len(other_shape)) <= 1


def _index_series(frames: FloatArray, lengths: IndexArray, allows_nan: bool = False) -> tuple[IndexArray, np.ndarray]:
    """Compute the offset and the `MagnitudeClass` of each of the concatenated series."""
    magnitudes = np.empty(len(lengths), np.uint8)
    classify_magnitudes(frames, lengths, magnitudes, allows_nan)
    return lengths.cumsum() - lengths, magnitudes


def _strip_collection_padding(collection: Collection) -> Collection:
    """Strip the padding of all series in one vectorized pass. A series without an observed frame is kept whole."""
    is_missing = np.isnan(collection.frames).all(axis=1)
    stops = np.where(is_missing, 0, np.arange(1, len(collection.frames) + 1))
    lengths = np.maximum.reduceat(stops, collection.offsets) - collection.offsets
    lengths = np.where(lengths > 0, lengths, collection.lengths)
    frames = replace(collection, lengths=lengths).pack_frames().frames
    offsets, magnitudes = _index_series(frames, lengths)
    return replace(collection, frames=frames, offsets=offsets, lengths=lengths, magnitudes=magnitudes)
