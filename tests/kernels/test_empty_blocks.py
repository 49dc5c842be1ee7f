"""Every kernel entry point accepts a block of zero pairs, or rejects it with ValueError. `.ci/sanitize` runs these."""

from types import SimpleNamespace

import numpy as np
import pytest

from fastdtw._kernels import gaussian, markov, warp
from fastdtw._kernels.pairs import CellRule, CompiledSteps, MetricType, create_block
from fastdtw._kernels.registry import RULES

UNIT_MOVES = [(rows, columns, [(0, 0, 1.0)], 0.0) for rows, columns in ((1, 1), (0, 1), (1, 0))]
NO_INDICES = np.empty(0, np.intp)
ONE_INDEX = np.zeros(1, np.intp)


def create_empty_block(metric_type=MetricType.CITYBLOCK):
    collection = SimpleNamespace(
        frames=np.ones((4, 2)), offsets=ONE_INDEX, lengths=ONE_INDEX + 4, magnitudes=np.zeros(1, np.uint8)
    )
    return create_block(collection, collection, NO_INDICES, NO_INDICES, metric_type, 0)


def compile_rule(name):
    return CompiledSteps(UNIT_MOVES, CellRule[name.upper()], [1.0])


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("metric_type", [MetricType.CITYBLOCK, MetricType.COSINE, MetricType.HAVERSINE])
@pytest.mark.parametrize("rule", RULES)
def test_block_kernels_zero_pairs_write_nothing(rule, metric_type):
    block = create_empty_block(metric_type)
    sums = np.zeros((4, 2))
    block.set_channel_options(np.ones(2), None)
    block.limit_to_band(1, 0)
    block.limit_to_parallelogram(2)
    block.set_cutoffs(np.empty(0))
    coarse = block.coarsen(2, 2)
    warp.compute_paths(coarse, compile_rule(rule))
    block.limit_to_projection(coarse, 1)
    warp.compute_distances(block, compile_rule(rule))
    warp.compute_paths(block, compile_rule(rule))
    warp.sum_matches(block, np.empty(0), NO_INDICES, sums, np.zeros(4))
    warp.sum_gradients(block, compile_rule("soft"), np.empty(0), NO_INDICES, sums, NO_INDICES, sums)

    assert block.get_distances().shape == block.compute_path_radii().shape == (0,)
    assert block.get_path().shape == (0, 2)
    assert block.get_path_tuples() == []
    assert block.get_window() is None
    assert not sums.any()


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize(
    "call",
    [
        lambda block, steps, out: warp.search_chunk(block, steps, None),
        lambda block, steps, out: warp.compute_accumulated_costs(block, steps, out),
        lambda block, steps, out: warp.compute_expected_alignment(block, compile_rule("soft"), out),
        lambda block, steps, out: warp.compute_lower_bound(block, steps, True),
        lambda block, steps, out: warp.compute_keogh_bounds(block, out, ONE_INDEX, out, ONE_INDEX, out),
        lambda block, steps, out: warp.bound_subsequences(block, ONE_INDEX, out, True, 1.0, out[0]),
        lambda block, steps, out: warp.OnlineFill(block, steps, -1, np.inf),
    ],
)
def test_single_pair_kernels_zero_pairs_raise(call):
    with pytest.raises(ValueError, match="block is empty"):
        call(create_empty_block(), compile_rule("standard"), np.zeros((4, 2)))


@pytest.mark.usefixtures("instruction_set")
def test_model_kernels_zero_frames_return_empty_results():
    no_frames = np.empty((0, 2))
    model = (no_frames, None, NO_INDICES, np.zeros((2, 2)), np.zeros(2), np.zeros(2))
    scatter = np.ones((2, 2, 1))
    gaussian.compute_log_densities(no_frames, np.zeros((2, 2)), np.ones((2, 2, 1)), np.zeros(2), no_frames)
    gaussian.compute_scatter(no_frames, no_frames, np.zeros((2, 2)), scatter, False)

    assert markov.run_viterbi(*model, NO_INDICES)[0].shape == (0,)
    assert markov.run_forward(*model)[0].shape == (0,)
    assert markov.run_forward_backward(*model, no_frames)[0].shape == (0,)
    assert not scatter.any()
