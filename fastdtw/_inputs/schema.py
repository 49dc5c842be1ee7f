"""Validation of a query against the channels, columns and time unit of a fitted model."""

from typing import Any, NamedTuple

from fastdtw._inputs.collection import Collection
from fastdtw._inputs.dataframes.columns import check_columns, check_time_order
from fastdtw._inputs.dataframes.times import convert_unit
from fastdtw._inputs.layout import format_channels_first_hint, warn_if_channels_first
from fastdtw._inputs.series import LAYOUT_HINT
from fastdtw._typing import CollectionLike, FloatArray

_TRAINING_DATA = "the training data"


class FittedSchema(NamedTuple):
    """The layout of a model's training data. A field that is None is not checked.

    Models store the fields as plain attributes and build the schema on demand, so that pickles do not depend on it.
    """

    channel_count: int | None
    columns: Any = None  # the channel names, as a list or an array
    unit: str | None = None
    time_columns: Any = None  # the column names of a table with one series per row, as strings
    owner: str = "the model"  # for error messages

    def check_channel_count(self, channel_count: int, shape: tuple[int, ...], name: str, hint: str = "") -> None:
        """Check the channel count of a series of the given `shape`. `hint` is appended to the message verbatim."""
        if self.channel_count is not None and channel_count != self.channel_count:
            raise ValueError(
                f"{name} must have the {self.channel_count} channel(s) of {self.owner}, got shape {shape}; "
                f"{LAYOUT_HINT}{hint}"
            )

    def conform_frames(
        self, frames: FloatArray, name: str, columns: list[Any] | None = None, unit: str | None = None, hint: str = ""
    ) -> FloatArray:
        """Check the `columns` and, if `frames` is (n, channels), the channel count; then convert to the fitted unit."""
        if frames.ndim == 2:
            self.check_channel_count(frames.shape[1], frames.shape, name, hint)
        check_columns(columns, self.columns, (name, _TRAINING_DATA))
        return convert_unit(frames, unit, self.unit, name)

    def conform_collection(self, collection: Collection, source: CollectionLike = None) -> Collection:
        """Check the channel count and the columns of `collection`, and convert it to the fitted unit.

        `source` is the input from which it was read, which is inspected for a channels-first layout.
        """
        name = collection.name
        if self.channel_count is not None and collection.channel_count != self.channel_count:
            hint = ", and a single series is passed as [series]"
            hint += format_channels_first_hint(source, name, self.channel_count)
            self.check_channel_count(collection.channel_count, collection[0].shape, collection.format_label(0), hint)
        warn_if_channels_first({name: source})
        names = (name, _TRAINING_DATA)
        check_columns(collection.columns, self.columns, names)
        if collection.time_columns is not None:
            check_time_order(list(map(str, collection.time_columns)), self.time_columns, names)
        return collection.convert_unit(self.unit)
