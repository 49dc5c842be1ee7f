"""The CPU back end: the Cython kernels, in float64, on PyTorch's thread count."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.gradients import accumulate_gradients
from fastdtw._inputs.collection import Collection, create_collection
from fastdtw._inputs.missing import MissingPolicy, check_finite
from fastdtw._kernels import warp
from fastdtw._kernels.pairs import MagnitudeClass, create_cost_matrix_pair
from fastdtw._runtime import cost_model
from fastdtw._runtime.scheduling import Callback, run_blocks
from fastdtw._typing import IndexArray
from fastdtw.steps import SoftDTW, parse_steps
from fastdtw.windows import parse_window


def compute_soft_alignment(
    costs: Tensor, x_lengths: Tensor, y_lengths: Tensor, gammas: Tensor, needs_alignment: bool, dtype: torch.dtype
) -> tuple[Tensor, Tensor | None]:
    """Return the float64 soft-DTW of each pair and, if needed, its gradient with respect to `costs`, in `dtype`."""
    matrices = _split_costs(costs, x_lengths, y_lengths)
    gamma_list = gammas.tolist()
    steps = {gamma: SoftDTW(gamma).compiled for gamma in set(gamma_list)}
    values = np.empty(len(costs))
    alignments = costs.new_zeros(costs.shape if needs_alignment else (0,), dtype=dtype)
    outputs = alignments.numpy()

    def compute_pair(index: int, callback: Callback) -> None:
        pair = create_cost_matrix_pair(np.ascontiguousarray(matrices[index]))
        pair.callback = callback
        if needs_alignment:
            n, m = pair.shape
            alignment = np.zeros((n, m))
            warp.compute_expected_alignment(pair, steps[gamma_list[index]], alignment)
            if pair.distance < np.inf:
                outputs[index, :n, :m] = alignment
        else:
            warp.compute_distances(pair, steps[gamma_list[index]])
        values[index] = pair.distance

    run_items(compute_pair, len(costs), costs.numel() * cost_model.SOFT_STEPS_CELL_NS)
    return torch.from_numpy(values), alignments if needs_alignment else None


def compute_paths(costs: Tensor, x_lengths: Tensor, y_lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Return the float64 distances, and int64 paths of shape (batch, n + m - 1, 2), padded with -1."""
    batch_size, n, m = costs.shape
    matrices = _split_costs(costs, x_lengths, y_lengths)
    steps = parse_steps(None).compiled
    distances = np.empty(batch_size)
    paths = np.full((batch_size, n + m - 1, 2), -1, np.int64)

    def compute_pair(index: int, callback: Callback) -> None:
        pair = create_cost_matrix_pair(np.ascontiguousarray(matrices[index]))
        pair.callback = callback
        warp.compute_paths(pair, steps)
        distances[index] = pair.distance
        if pair.distance < np.inf:
            path = pair.get_path()
            paths[index, : len(path)] = path

    run_items(compute_pair, batch_size, costs.numel() * cost_model.GENERAL_STEPS_CELL_NS)
    return torch.from_numpy(distances), torch.from_numpy(paths)


def compute_series_losses(
    config: DistanceConfig, xs: Collection, ys: Collection, dx: Tensor | None, dy: Tensor | None
) -> Tensor:
    """Return the loss of each pair, and write its gradients to `dx` and `dy`, without storing any cost matrix."""
    if not parse_window(config.window).is_symmetric:  # Symmetric windows accept any lengths.
        config.check_collections(xs, ys)
    losses = np.empty(len(xs))
    x_gradient = None if dx is None else np.zeros(xs.frames.shape)
    y_gradient = None if dy is None else np.zeros(ys.frames.shape)

    def compute_partition(indices: IndexArray, callback: Callback) -> None:
        # Pairs write to disjoint rows of the gradients, so the threads need no lock.
        weights = np.ones(len(indices))
        losses[indices] = accumulate_gradients(
            config, xs, ys, indices, indices, weights, x_gradient, y_gradient, callback
        )

    _run_partitions(compute_partition, len(xs), len(xs) * config.estimate_pair_ns(xs, ys))
    for output, gradient in (dx, x_gradient), (dy, y_gradient):
        if output is not None and gradient is not None:
            output.copy_(torch.from_numpy(gradient.reshape(output.shape)))
    return torch.from_numpy(losses)


def read_padded_batch(config: DistanceConfig, batch: Tensor, lengths: Tensor, name: str) -> Collection:
    """Validate a (batch, n, channels) tensor as a collection whose frames, and gradients, keep the padded layout."""
    batch_size, max_length, channel_count = batch.shape
    length_array = lengths.numpy(force=True).astype(np.intp)
    frames = np.ascontiguousarray(batch.double().numpy(force=True)).reshape(-1, channel_count)
    has_padding = length_array.min() < max_length
    if has_padding:
        frames = np.where((np.arange(max_length) >= length_array[:, None]).reshape(-1, 1), 0, frames)
    series = create_collection(frames, np.full(batch_size, max_length, np.intp), name, missing=MissingPolicy.ALLOW)
    for index in (series.magnitudes == int(MagnitudeClass.NOT_FINITE)).nonzero()[0].tolist():
        check_finite(series[index], series.format_label(index), f"if it is padding, pass {name.lower()}_lengths")
    return config.prepare_collection(replace(series, lengths=length_array) if has_padding else series)


def run_items(function: Callable[[int, Callback], None], batch_size: int, estimated_ns: float) -> None:
    """Call `function` with each index of a batch, and add the index to the message of a ValueError."""

    def run_partition(indices: IndexArray, callback: Callback) -> None:
        for index in indices.tolist():
            try:
                function(index, callback)
            except ValueError as error:
                raise ValueError(f"in item {index} of the batch, {error}") from None

    _run_partitions(run_partition, batch_size, estimated_ns)


def _run_partitions(function: Callable[[IndexArray, Callback], None], batch_size: int, estimated_ns: float) -> None:
    thread_count = max(1, min(torch.get_num_threads(), batch_size, cost_model.compute_max_thread_count(estimated_ns)))
    # Round-robin partitioning balances batches that are sorted by length.
    partitions = [(np.arange(offset, batch_size, thread_count),) for offset in range(thread_count)]
    list(run_blocks(function, partitions, thread_count, require_threads=True))


def _split_costs(costs: Tensor, x_lengths: Tensor, y_lengths: Tensor) -> list[np.ndarray]:
    """Return a view of each pair's unpadded matrix."""
    items = zip(costs.numpy(force=True), x_lengths.tolist(), y_lengths.tolist(), strict=True)
    return [matrix[:n, :m] for matrix, n, m in items]
