"""Optimize centers for the series assigned to them: the update that `barycenter` and k-means share."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import reduce
from math import inf
from typing import NamedTuple

import numpy as np

from fastdtw._engine.channels import split_channels
from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.errors import make_no_path_error
from fastdtw._engine.gradients import accumulate_gradients
from fastdtw._engine.medoid import find_medoid
from fastdtw._engine.pairwise.blocks import visit_blocks
from fastdtw._engine.pairwise.tiles import split_batches
from fastdtw._engine.warping import fill_gaps, sample_frames
from fastdtw._inputs.collection import Collection, create_collection
from fastdtw._kernels import warp
from fastdtw._kernels.pairs import LANES, MetricType, PairBlock
from fastdtw._runtime import cost_model
from fastdtw._runtime.progress import ProgressBar
from fastdtw._runtime.scheduling import Callback, run_blocks, select_worker_count
from fastdtw._typing import Dist, FloatArray, IndexArray
from fastdtw.steps import ADTW, SYMMETRIC1, Independent, StepsLike
from fastdtw.windows import WindowLike, parse_window

# The batch size does not depend on n_jobs, so neither does the rounding of the sums.
_CELLS_PER_BATCH = 1 << 23
_MAX_SERIES_PER_BATCH = 1024
_MIN_GRADIENT_TOL = 1e-6  # Unlike the mean update, gradient descent never reaches an exact fixed point.
_RELATIVE_ROUNDING_ERROR = 1e-15


def make_averaging_config(
    window: WindowLike, steps: StepsLike, dist: Dist = "sqeuclidean", missing: str | None = None
) -> DistanceConfig:
    """Validate the options of an average."""
    config = DistanceConfig.from_options(dist, window, steps, missing=missing)
    if config.channel_steps.averaging_method is None:
        raise ValueError(
            f"{config.steps!r} does not sum the costs of matched points, so series have no average under it; "
            "fastdtw.estimators.DTWKMedoids clusters under any measure, and with n_clusters=1 finds the medoid"
        )
    return config


def make_seeding_config(config: DistanceConfig) -> DistanceConfig:
    """Return the distance for choosing initial centers: DTW replaces soft-DTW, which is slower and may be negative."""
    if config.channel_steps.averaging_method != "gradient":
        return config
    return config._replace(steps=Independent() if config.steps.is_independent else SYMMETRIC1)


def make_centers(frames: FloatArray, lengths: IndexArray, frame_shape: tuple[int, ...] | None = None) -> Collection:
    """Wrap stacked (frame_count, channel_count) frames as centers. A Python callable receives `frame_shape`."""
    return create_collection(frames, lengths, "centers", frame_shape=frame_shape)


def resample_center(config: DistanceConfig, series: FloatArray, length: int | None) -> FloatArray:
    """Convert a series to a complete (length, channel_count) center. None keeps its length.

    Gaps are interpolated, and a channel that is never observed becomes 0.
    """
    frames = series.reshape(len(series), -1)
    missing_mask = np.isnan(frames)
    if missing_mask.any():
        frames = fill_gaps(np.where(missing_mask.all(axis=0), 0, frames), None, config.metric)
    if length is None or length == len(frames):
        return frames
    return sample_frames(frames, np.linspace(0, len(frames) - 1, length), config.metric)


def compute_average(
    config: DistanceConfig,
    members: "Members",
    initial_frames: FloatArray | None,
    max_iter: int,
    n_jobs: int | None,
    progress: bool | None,
) -> Collection:
    """Optimize the single center of `members`, from `initial_frames` or else from their medoid."""
    series = members.series
    if initial_frames is None:
        config.check_collections(series, series)
        medoid_index = find_medoid(make_seeding_config(config), series, members.weights, n_jobs, progress)
        initial_frames = resample_center(config, series[medoid_index], None)
    lengths = np.array([len(initial_frames)], np.intp)
    initial = create_collection(initial_frames, lengths, "init", frame_shape=series.frame_shape)
    config.check_collections(config.prepare_collection(initial), series)
    with ProgressBar(progress, max_iter, "iteration") as bar:
        average, _ = CenterOptimizer(config, max_iter, n_jobs).optimize_centers(initial, members, bar)
    return average


class Members(NamedTuple):
    """Series that are assigned to centers."""

    series: Collection
    labels: IndexArray  # (series_count,): the index of each series' center
    weights: FloatArray  # (series_count,): positive

    def take(self, selection: IndexArray | slice) -> "Members":
        """Select a subset of the members."""
        return Members(self.series.take(selection), self.labels[selection], self.weights[selection])

    def sort_for_lanes(self) -> "Members":
        """Sort by center, then by descending length, so that similar pairs share the SIMD lanes."""
        return self.take(np.lexsort((-self.series.lengths, self.labels)))


class CenterOptimizer(NamedTuple):
    """Minimizes the cost of each center: the weighted sum of its distances to its members."""

    config: DistanceConfig
    max_iter: int
    n_jobs: int | None
    tol: float = 0  # A center has converged when an update reduces its cost by at most this fraction.
    step_size: float = 1  # Overrelaxation (> 1) needs fewer iterations, and escapes shallow minima.

    @property
    def is_mean_update_monotonic(self) -> bool:
        """Whether the mean update never raises the cost. That needs squared costs, unit steps and a fixed window."""
        steps = self.config.steps
        is_squared = self.config.metric.metric_type == MetricType.SQEUCLIDEAN
        has_unit_weights = steps == SYMMETRIC1 or isinstance(steps, ADTW)
        return is_squared and has_unit_weights and not parse_window(self.config.window).is_multiresolution

    def compute_mean_updates(self, centers: Collection, members: Members) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Compute the update that moves each point of a center to the mean of the points aligned with it.

        Returns the costs (center_count,), the updates in the shape of ``centers.frames``, and the cost reductions
        (center_count,) that the updates give under the current alignments, if the cost is squared.
        """
        costs, residual_sums, weight_sums = self._sum_batches(_sum_residuals, centers, members)
        updates = residual_sums / np.where(weight_sums > 0, weight_sums, 1)  # An unmatched point is fixed.
        reductions = updates * residual_sums
        if (scales := self.config.metric.get_scales(centers.channel_count)) is not None:
            reductions *= scales**2
        return costs, updates, np.add.reduceat(reductions.sum(axis=1), centers.offsets)

    def optimize_centers(
        self, centers: Collection, members: Members, bar: ProgressBar
    ) -> tuple[Collection, np.ndarray]:
        """Return centers of equal or lower cost, and a mask of those that converged or have no members."""
        if self.config.steps.is_independent:
            optimize = self._optimize_channels
        elif self.config.steps.averaging_method == "mean":
            optimize = self._iterate_means
        else:
            optimize = self._descend_gradients
        frames, is_converged = optimize(centers, members.sort_for_lanes(), bar)
        frames = self.config.metric.wrap_values(frames, members.series.frames)
        return make_centers(frames, centers.lengths, centers.frame_shape), is_converged

    def _optimize_channels(
        self, centers: Collection, members: Members, bar: ProgressBar
    ) -> tuple[FloatArray, np.ndarray]:
        """Optimize each channel separately, for the members that observe it."""
        frames = centers.frames.copy()
        is_converged = np.ones(len(centers), bool)
        for channel, (config, channel_centers, series) in enumerate(
            split_channels(self.config, centers, members.series)
        ):
            observed = members._replace(series=series).take(np.flatnonzero(~series.unobserved_mask))
            if len(observed.series):
                optimizer = self._replace(config=config)
                optimized, is_channel_converged = optimizer.optimize_centers(channel_centers, observed, bar)
                frames[:, channel] = optimized.frames[:, 0]
                is_converged &= is_channel_converged
        return frames, is_converged

    def _iterate_means(self, centers: Collection, members: Members, bar: ProgressBar) -> tuple[FloatArray, np.ndarray]:
        """Alternate alignment and the mean update (DBA). The last update that is kept is not overrelaxed."""
        is_monotonic = self.is_mean_update_monotonic
        step_size = self.step_size if is_monotonic else 1
        # An update that may raise the cost needs one more pass to verify it.
        pass_count = self.max_iter if is_monotonic else self.max_iter + 1
        frame_labels = np.repeat(np.arange(len(centers)), centers.lengths)
        best_frames = centers.frames.copy()
        previous_costs = np.full(len(centers), inf)
        is_active = np.bincount(members.labels, minlength=len(centers)) > 0
        is_converged = ~is_active
        # Under another cost, the mean often ties with the initial center, as any value between two others does.
        is_squared = self.config.metric.metric_type == MetricType.SQEUCLIDEAN
        for _ in range(pass_count):
            costs, updates, reductions = self.compute_mean_updates(centers, members)
            is_improved = is_active & (costs < previous_costs if is_squared else costs <= previous_costs)
            previous_costs = costs
            frames = centers.frames + updates if is_monotonic else centers.frames
            np.copyto(best_frames, frames, where=is_improved[frame_labels, None])
            is_converged |= is_improved & (reductions <= self.tol * costs * is_squared)
            is_active = is_improved & ~is_converged
            if not is_active.any():
                break
            is_member_active = is_active[members.labels]
            if not is_member_active.all():
                members = members.take(np.flatnonzero(is_member_active))
            centers = make_centers(centers.frames + step_size * updates, centers.lengths)
            bar.advance(1)
        return best_frames, is_converged

    def _descend_gradients(
        self, centers: Collection, members: Members, bar: ProgressBar
    ) -> tuple[FloatArray, np.ndarray]:
        """Optimize each center separately along its gradient."""
        frames = centers.frames.copy()
        is_converged = np.ones(len(centers), bool)
        if self.max_iter == 0:
            return frames, is_converged
        for label in np.unique(members.labels):
            series, labels, weights = members.take(np.flatnonzero(members.labels == label))
            cluster = Members(series, np.zeros_like(labels), weights / weights.sum())
            rows = slice(centers.offsets[label], centers.offsets[label] + centers.lengths[label])
            frames[rows], is_converged[label] = self._minimize_cost(frames[rows], cluster, bar)
        return frames, is_converged

    def _minimize_cost(self, initial: FloatArray, members: Members, bar: ProgressBar) -> tuple[FloatArray, bool]:
        """Optimize one (length, channel_count) center by L-BFGS-B, as in Cuturi and Blondel (2017).

        Returns the center and whether it converged.
        """
        from scipy.optimize import minimize  # Deferred: the import is slow.

        def evaluate_cost(frames: FloatArray) -> tuple[float, FloatArray]:
            center = make_centers(frames, np.array([len(frames)], np.intp))
            costs, gradient = self._sum_batches(_sum_gradients, center, members)
            return costs[0], gradient.ravel()

        # SciPy's first step has length 1. Rescale so that this is the length of a mean update, in any unit of the data.
        initial_cost, initial_gradient = evaluate_cost(initial)
        scale = float(np.linalg.norm(initial_gradient)) / 2
        if scale**2 <= _RELATIVE_ROUNDING_ERROR * abs(initial_cost):
            return initial, True

        def evaluate_scaled_cost(shift: FloatArray) -> tuple[float, FloatArray]:
            if not shift.any():
                return initial_cost / scale**2, initial_gradient / scale
            cost, gradient = evaluate_cost(initial + scale * shift.reshape(initial.shape))
            return cost / scale**2, gradient / scale

        # At this slope, updating one point reduces the cost by the fraction _MIN_GRADIENT_TOL.
        min_slope = 2 * np.sqrt(_MIN_GRADIENT_TOL * abs(initial_cost)) / scale
        result = minimize(
            evaluate_scaled_cost,
            np.zeros(initial.size),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": self.max_iter, "ftol": max(self.tol, _MIN_GRADIENT_TOL), "gtol": min_slope},
            callback=lambda _: bar.advance(1),
        )
        return initial + scale * result.x.reshape(initial.shape), result.nit < self.max_iter

    def _sum_batches(
        self, sum_batch: Callable[..., list[FloatArray]], centers: Collection, members: Members
    ) -> list[FloatArray]:
        """Call `sum_batch` on batches of the members, and add up each of the arrays that it returns."""
        if self.config.metric.is_custom:
            centers = replace(centers, frame_shape=members.series.frame_shape)
        member_count = len(members.labels)
        cells_per_pair = int(centers.lengths.max()) * int(members.series.lengths[0]) * centers.channel_count
        batch_size = min(max(_CELLS_PER_BATCH // cells_per_pair, 2 * LANES), _MAX_SERIES_PER_BATCH)
        batches = split_batches(member_count, batch_size)
        if len(batches) == 1:
            return sum_batch(self.config, centers, members, None)
        pair_ns = self.config.estimate_pair_ns(centers, members.series)
        worker_count = select_worker_count(self.n_jobs, cost_model.estimate_alignment_ns(member_count, pair_ns))
        tasks = ((self.config, centers, members.take(batch)) for batch in batches)
        with closing(run_blocks(sum_batch, tasks, min(worker_count, len(batches)))) as results:
            return reduce(lambda sums, terms: list(map(np.add, sums, terms)), results)


def _sum_residuals(
    config: DistanceConfig, centers: Collection, members: Members, callback: Callback
) -> list[FloatArray]:
    """Compute the costs and, per center point, the weighted sum of its aligned points' residuals and their weight."""
    series, labels, weights = members
    distances = np.empty(len(series))
    residual_sums = np.zeros(centers.frames.shape)
    weight_sums = np.zeros(len(centers.frames))
    # With gaps, each channel has its own weight.
    channel_weights = np.zeros(centers.frames.shape) if config.steps.allows_nan or config.metric.is_custom else None

    def accumulate_block(pairs: PairBlock, selection: IndexArray | slice) -> None:
        warp.compute_paths(pairs, config.steps.compiled)
        distances[selection] = pairs.get_distances()
        first_rows = centers.offsets[labels[selection]]
        if config.metric.metric_type != MetricType.PYTHON_CALLABLE:
            warp.sum_matches(pairs, weights[selection], first_rows, residual_sums, weight_sums, channel_weights)
        elif channel_weights is not None:  # The block is one pair, whose frames the kernels cannot read.
            rows, columns = np.add(pairs.get_path(), (first_rows[0], series.offsets[selection][0])).T
            residuals = series.frames[columns] - centers.frames[rows]
            np.add.at(residual_sums, rows, weights[selection] * np.nan_to_num(residuals))
            np.add.at(channel_weights, rows, weights[selection] * ~np.isnan(residuals))

    visit_blocks(config, accumulate_block, centers, series, labels, np.arange(len(series), dtype=np.intp), callback)
    costs = _sum_costs(config, centers, members, distances)
    return [costs, residual_sums, weight_sums[:, None] if channel_weights is None else channel_weights]


def _sum_gradients(
    config: DistanceConfig, centers: Collection, members: Members, callback: Callback
) -> list[FloatArray]:
    """Compute the costs and their gradient, in the shape of ``centers.frames``."""
    series, labels, weights = members
    gradient = np.zeros(centers.frames.shape)
    indices = np.arange(len(series), dtype=np.intp)
    distances = accumulate_gradients(config, centers, series, labels, indices, weights, gradient, None, callback)
    return [_sum_costs(config, centers, members, distances), gradient]


def _sum_costs(config: DistanceConfig, centers: Collection, members: Members, distances: FloatArray) -> FloatArray:
    """Sum the members' weighted distances per center, or raise ValueError if one is infinite."""
    if distances.max() == inf:
        label = members.series.format_label(int(distances.argmax()))
        raise make_no_path_error(config.window, config.steps, f"from the average to {label}")
    return np.bincount(members.labels, distances * members.weights, len(centers)).astype(np.float64)
