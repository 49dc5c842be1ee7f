"""The public container for series with ids, times and channel names."""

from collections.abc import Hashable, Iterator
from operator import index as to_index
from typing import Any

import numpy as np

from fastdtw._inputs.dataframes.sort_keys import IdContext, are_ids_sorted
from fastdtw._inputs.dimensions import read_xarray
from fastdtw._inputs.labeled import LabeledSeries
from fastdtw._public import public
from fastdtw._typing import FloatArray, IndexArray


@public("fastdtw")
class SeriesCollection:
    """Series in time order, with their ids, times and channel names.

    Create one with `from_long` or `from_xarray`. Every function and estimator that takes a collection accepts it, and
    scikit-learn can split it. ``collection[i]`` is the array of the series at position i, and a slice, an array of
    positions or a Boolean mask selects a new collection.

    Attributes
    ----------
    ids : ndarray of shape (count,)
        The id of each series, in the order of every result. An id from several columns or dimensions is a tuple.
    lengths : ndarray of shape (count,)
        The frame count of each series.
    times : list of ndarray
        The times of each series' frames. Timezone-aware dates are in UTC, and a period is given by its start.
    time_name : str
        The name of the time column or dimension.
    channel_names : list or None
        The value columns, the variables or the labels of the channel dimension.
    shape : tuple
        ``(count,)``.

    See Also
    --------
    distance_matrix : Distances between all series of a collection.

    Examples
    --------
    >>> import pandas as pd
    >>> from fastdtw import SeriesCollection, distance_matrix
    >>> table = pd.DataFrame({"city": list("babab"), "year": [3, 1, 1, 2, 2], "value": [7, 0, 5, 1, 6]})
    >>> cities = SeriesCollection.from_long(table, id="city", time="year")
    >>> cities.ids.tolist(), cities[0].tolist()
    (['b', 'a'], [5.0, 6.0, 7.0])
    >>> distance_matrix(cities).tolist()
    [[0.0, 16.0], [16.0, 0.0]]
    """

    def __init__(self, contents: LabeledSeries) -> None:
        if not isinstance(contents, LabeledSeries):
            raise TypeError("create a SeriesCollection with SeriesCollection.from_long or SeriesCollection.from_xarray")
        self._contents = contents
        self._offsets = contents.lengths.cumsum() - contents.lengths

    @classmethod
    def from_long(
        cls,
        table: Any,
        *,
        id: Hashable | list[Hashable],
        time: Hashable,
        values: Hashable | list[Hashable] | None = None,
        shared_time: bool = False,
    ) -> "SeriesCollection":
        """Build a collection from a table with one row per frame, in any row order.

        The series are in the order in which their ids first appear, and each is sorted by time.

        Parameters
        ----------
        table : DataFrame
            A pandas, polars or Arrow table. `id` and `time` may also name levels of a pandas index.
        id : str or list of str
            The column or columns that identify a series.
        time : str
            The column of numbers, dates, durations or periods that orders a series.
        values : str or list of str, optional
            The channels; by default, all other columns. One column gives series of shape (n,), unless it is in a list.
        shared_time : bool, default False
            Put every series on the union of all times, with NaN where it has no row.

        Returns
        -------
        SeriesCollection

        Raises
        ------
        ValueError
            If the times are text, an id or a time is missing, or an (id, time) pair is repeated.

        Examples
        --------
        >>> import pandas as pd
        >>> from fastdtw import SeriesCollection
        >>> table = pd.DataFrame({"city": list("aaabb"), "year": [1, 2, 3, 3, 1], "value": [0, 1, 2, 7, 5]})
        >>> SeriesCollection.from_long(table, id="city", time="year", shared_time=True)[1].tolist()
        [5.0, nan, 7.0]
        """
        from fastdtw._inputs.dataframes.long_table import read_long_table  # narwhals is slow to import

        value_names = None if values is None else _convert_to_name_list(values)
        contents = read_long_table(table, _convert_to_name_list(id), time, value_names, bool(shared_time))
        if isinstance(values, list) and contents.frames.ndim == 1:
            contents = contents._replace(frames=contents.frames[:, None])
        return cls(contents)

    @classmethod
    def from_xarray(
        cls, data: Any, *, time: Hashable = "time", channel: Hashable | list[Hashable] | None = None
    ) -> "SeriesCollection":
        """Build a collection from an xarray object, with its dimensions in any order.

        The dimensions other than `time` and `channel` form the ids, in C order. A result with one value per series can
        therefore be reshaped to the sizes of those dimensions.

        Parameters
        ----------
        data : DataArray or Dataset
            The variables of a Dataset that have the `time` dimension are channels.
        time : str, default "time"
            The time dimension, which is sorted by its coordinate.
        channel : str or list of str, optional
            The channel dimension, or the dimensions of a frame with several axes.

        Returns
        -------
        SeriesCollection

        Examples
        --------
        >>> import numpy as np
        >>> import xarray as xr
        >>> from fastdtw import SeriesCollection
        >>> cube = xr.DataArray(np.zeros((12, 4, 2, 3)), dims=("time", "band", "y", "x"))
        >>> pixels = SeriesCollection.from_xarray(cube, channel="band")
        >>> len(pixels), pixels.ids[1], pixels[1].shape
        (6, (0, 1), (12, 4))
        """
        return cls(read_xarray(data, time, [] if channel is None else _convert_to_name_list(channel)))

    @property
    def ids(self) -> np.ndarray:
        return _create_read_only_view(self._contents.ids)

    @property
    def lengths(self) -> IndexArray:
        return _create_read_only_view(self._contents.lengths)

    @property
    def times(self) -> list[np.ndarray]:
        times = _create_read_only_view(self._contents.times)
        if self._contents.has_shared_time:
            return [times] * len(self)
        return [times[offset : offset + length] for offset, length in zip(self._offsets, self.lengths, strict=True)]

    @property
    def time_name(self) -> Hashable:
        return self._contents.time_name

    @property
    def channel_names(self) -> list[Any] | None:
        names = self._contents.channel_names
        return None if names is None else list(names)

    @property
    def shape(self) -> tuple[int]:
        # Without this attribute, scikit-learn would split the collection into lists, which have no ids.
        return (len(self),)

    def __len__(self) -> int:
        return len(self._offsets)

    def __iter__(self) -> Iterator[FloatArray]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, (int, np.integer)):
            offset = self._offsets[to_index(key)]
            return self._contents.frames[offset : offset + self._contents.lengths[key]]
        is_split = isinstance(key, tuple) and len(key) == 2 and key[1] is Ellipsis  # scikit-learn's form of indexing
        try:
            indices = np.arange(len(self))[key]
        except IndexError as error:
            raise IndexError(
                f"a SeriesCollection is indexed by position: {error}; to select by id, index it with "
                "np.isin(collection.ids, ids)"
            ) from None
        if indices.ndim > 1:
            raise IndexError(f"a SeriesCollection has one axis, got indices of shape {indices.shape}")
        return self._select_series(indices, is_split) if indices.ndim else self[int(indices)]

    def __repr__(self) -> str:
        if not len(self):
            return "<SeriesCollection of 0 series>"
        length_range = " to ".join(map(str, sorted({self.lengths.min(), self.lengths.max()})))
        ids = ", ".join(map(repr, self.ids[:3])) + (", ..." if len(self) > 3 else "")
        return (
            f"<SeriesCollection of {len(self)} series with {length_range} frames of shape "
            f"{self._contents.frames.shape[1:]}; ids: {ids}>"
        )

    def __getstate__(self) -> dict[str, Any]:
        # Plain containers keep pickles independent of the private classes.
        return self._contents._asdict() | {"id_context": self._contents.id_context._asdict()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # joblib passes large arrays to its workers as memmaps.
        fields = {name: np.asarray(value) if isinstance(value, np.memmap) else value for name, value in state.items()}
        fields["id_context"] = IdContext(**state["id_context"])
        SeriesCollection.__init__(self, LabeledSeries(**fields))  # type: ignore[arg-type]

    def _select_series(self, indices: IndexArray, is_split: bool) -> "SeriesCollection":
        contents = self._contents
        lengths = contents.lengths[indices]
        rows = np.repeat(self._offsets[indices] - (lengths.cumsum() - lengths), lengths) + np.arange(lengths.sum())
        ids = contents.ids[indices]
        context = contents.id_context
        id_context = IdContext(
            is_order_ambiguous=context.is_order_ambiguous and (is_split or not are_ids_sorted(ids.tolist())),
            parent_ids=contents.ids if context.parent_ids is None else context.parent_ids,
            parent_indices=indices if context.parent_indices is None else context.parent_indices[indices],
            is_split=is_split,
        )
        times = contents.times if contents.has_shared_time else contents.times[rows]
        frames = contents.frames.take(rows, axis=0)
        return type(self)(
            contents._replace(frames=frames, lengths=lengths, ids=ids, times=times, id_context=id_context)
        )


def get_contents(collection: SeriesCollection) -> LabeledSeries:
    """Return the arrays of `collection`, without copying them."""
    return collection._contents


def replace_frames(collection: SeriesCollection, frames: FloatArray) -> SeriesCollection:
    """Return a collection with the labels of `collection` and new, unitless `frames` of the same size."""
    contents = collection._contents
    frames = np.ascontiguousarray(frames).reshape(contents.frames.shape)
    return SeriesCollection(contents._replace(frames=frames, dtype=frames.dtype))


def _convert_to_name_list(names: Any) -> list[Any]:
    """Convert one name, or an iterable of names, to a list."""
    return [names] if isinstance(names, str) or not np.iterable(names) else list(names)


def _create_read_only_view(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view
