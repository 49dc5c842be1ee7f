"""The parsed options that define a distance."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fastdtw._engine.errors import add_pair_context
from fastdtw._engine.warping import fill_gaps
from fastdtw._inputs.collection import Collection, check_compatible, create_collection, read_collections
from fastdtw._inputs.metrics.parsing import Metric, find_builtin_equivalent, parse_metric
from fastdtw._inputs.missing import MissingPolicy
from fastdtw._inputs.scalars import check_choice
from fastdtw._kernels.pairs import MetricType
from fastdtw._kernels.registry import METRICS, select_by_trait
from fastdtw._runtime import cost_model
from fastdtw._typing import CollectionLike, Dist
from fastdtw.steps import BaseSteps, Independent, StepsLike, parse_steps
from fastdtw.windows import WindowLike, parse_window

_MONOTONIC_METRIC_TYPES = {MetricType[name.upper()] for name in select_by_trait(METRICS, "is_monotonic")}


def select_steps(steps: StepsLike, missing: str | None = None, has_open_ends: bool = False) -> BaseSteps:
    """Parse `steps`, whose default depends on the open ends, and adapt them to `missing`."""
    if missing is not None:
        check_choice(missing, "missing", (None, "ignore", "interpolate"))
    if missing == "ignore":
        return parse_steps(steps).ignore_missing()
    return parse_steps(steps, has_open_ends)


class DistanceConfig(NamedTuple):
    """The options of one call that define its distance, validated against each other."""

    metric: Metric
    window: WindowLike
    steps: BaseSteps
    normalize: bool
    missing: str | None = None

    @classmethod
    def from_options(
        cls, dist: Dist, window: WindowLike, steps: StepsLike, normalize: bool = False, missing: str | None = None
    ) -> "DistanceConfig":
        """Parse and validate the keyword arguments of a public function."""
        parsed_steps = select_steps(steps, missing)
        parse_window(window).check_compatibility(parsed_steps)
        return cls(parse_metric(dist), window, parsed_steps, bool(normalize), missing)

    @property
    def missing_policy(self) -> MissingPolicy:
        """The policy with which collections are read. It keeps gaps, which `prepare_collection` interpolates."""
        return self.metric.missing_policy if self.missing is None else MissingPolicy.IGNORE

    @property
    def channel_steps(self) -> BaseSteps:
        """The steps that the kernels run: those inside `Independent`, or else `steps`."""
        return self.steps.channel_steps if isinstance(self.steps, Independent) else self.steps

    @property
    def is_symmetric(self) -> bool:
        """Whether swapping the two series is known to give the same distance."""
        return not self.metric.is_custom and self.has_symmetric_window and self.steps.is_symmetric

    @property
    def has_symmetric_window(self) -> bool:
        """Whether the lengths alone determine the window, and swapping the series transposes it."""
        return parse_window(self.window).is_symmetric

    @property
    def supports_early_abandoning(self) -> bool:
        """Whether the accumulated cost never decreases along a path."""
        return not self.metric.is_custom and self.channel_steps.compiled.is_nondecreasing

    @property
    def supports_envelopes(self) -> bool:
        """Whether the cost from each frame to the other series' envelope sums to a lower bound."""
        return (
            self.metric.metric_type in _MONOTONIC_METRIC_TYPES
            and not self.metric.is_periodic
            and not self.steps.is_independent
            and self.steps.compiled.adds_every_cost
        )

    def select_channel(self, channel: int, channel_count: int) -> "DistanceConfig":
        """Return the distance that compares `channel` alone."""
        return self._replace(metric=self.metric.select_channel(channel, channel_count), steps=self.channel_steps)

    def read_collections(self, named_values: Mapping[str, CollectionLike]) -> tuple["DistanceConfig", list[Collection]]:
        """Read and prepare the collections of a call, and return them with the result of `compile_metric`."""
        collections = list(map(self.prepare_collection, read_collections(named_values, missing=self.missing_policy)))
        return self.compile_metric(*collections), collections

    def prepare_collection(self, series: Collection) -> Collection:
        """Check that the series are in the metric's domain, and fill their gaps if `missing` is "interpolate"."""
        if self.metric.has_channel_options:
            self.metric.check_layout(series.columns, series.frame_shape, series.name)
            self.metric.check_frames(series.frames, series.name)
        if self.missing != "interpolate" or not np.isnan(series.frames).any():
            return series
        series = series.pack_frames()
        frames = fill_gaps(series.frames, series.lengths, self.metric)
        filled = create_collection(frames, series.lengths, series.name, missing=MissingPolicy.IGNORE)
        return replace(series, frames=frames, magnitudes=filled.magnitudes)

    def compile_metric(self, *collections: Collection) -> "DistanceConfig":
        """Replace a custom metric with a built-in one, if the two are equivalent on these collections."""
        if not self.metric.is_custom or self.steps.is_independent:  # Under Independent, it receives single channels.
            return self
        inputs = ((series.shaped_frames, series) for series in collections)
        metric = find_builtin_equivalent(self.metric.function, *inputs)
        return self if metric is None else self._replace(metric=metric)

    def check_collections(self, xs: Collection, ys: Collection) -> None:
        """Raise ValueError if the channels differ, or if a length is incompatible with the window or the steps."""
        check_compatible(xs, ys)
        for find_extreme in (np.ndarray.argmin, np.ndarray.argmax):
            x_index = int(find_extreme(xs.lengths))
            y_index = int(find_extreme(ys.lengths))
            try:
                self.check_shape(int(xs.lengths[x_index]), int(ys.lengths[y_index]))
            except ValueError as error:
                raise add_pair_context(error, xs.format_label(x_index), ys.format_label(y_index)) from None

    def check_shape(self, n: int, m: int) -> None:
        """Raise ValueError if lengths n and m are incompatible with the window or the steps."""
        self.steps.check_shape(n, m)
        parse_window(self.window).check_compatibility(self.steps, (n, m))

    def estimate_pair_ns(self, xs: Collection, ys: Collection) -> float:
        """Estimate the time for one distance between series of mean length, in nanoseconds."""
        n = xs.common_length or xs.lengths.mean()
        m = ys.common_length or ys.lengths.mean()
        window = parse_window(self.window)
        path_count = xs.channel_count if self.steps.is_independent else 1
        return path_count * cost_model.estimate_pair_ns(
            n * window.estimate_cells_per_row(m),
            self.metric.metric_type,
            xs.channel_count // path_count,
            self.steps.estimate_cell_ns(),
            window.is_multiresolution,
        )
