"""Run-time estimates, and the thresholds that turn them into scheduling decisions.

Times are approximate nanoseconds on one core. They select worker counts, tile sizes and search strategies, none of
which affects a distance. The constants are read at call time, so that tests can force each code path on small inputs.
"""

from math import inf

from fastdtw._kernels.pairs import MetricType

# Time per cell of the recurrence, excluding the point cost.
UNIT_STEPS_CELL_NS = 0.02
ELASTIC_STEPS_CELL_NS = 0.08
SOFT_STEPS_CELL_NS = 0.7
GENERAL_STEPS_CELL_NS = 1.0
MIN_MULTISCALE_CELL_NS = 1.0

# Time per point cost.
BUILTIN_METRIC_CHANNEL_NS = 0.06
CUSTOM_METRIC_CALL_NS: dict[int, float] = {MetricType.PYTHON_CALLABLE: 1000, MetricType.LOW_LEVEL: 10}

# Other jobs.
ALIGNMENT_SLOWDOWN = 3  # the time of a warping path, relative to that of a distance
SUBSEQUENCE_CELL_NS = 0.1
HMM_SCORE_NS = 5  # per state and frame
TRAINING_VALUE_NS = 500
SCORING_VALUE_NS = 20
PLOT_PANEL_BUDGET_NS = 1e8

# Scheduling.
MIN_SORTED_JOB_NS = 1e4  # sorting by length keeps the SIMD lanes busy, but has a fixed overhead
MIN_NS_PER_THREAD = 5e5  # amortizes the start of one thread
MIN_THREADED_JOB_NS = 1e6  # starting a pool and dispatching its tiles takes about half of this
MIN_MULTIPROCESS_JOB_NS = 2e7  # a round trip to other processes takes longer than this
TARGET_TILE_NS = 2e8  # keeps the progress bar responsive
TILES_PER_WORKER = 16  # balances the load

# Pruned neighbor search; fitted on real series and on noise.
MIN_PRUNED_TILE_NS = 1e5
MIN_PRUNED_PAIR_NS = 12
MIN_PRUNED_RAGGED_PAIR_NS = 300
UNWINDOWED_TILE_FACTOR = 5  # without a window there are no lower bounds, so pruning saves less
PAIR_OVERHEAD_NS = 20
REORDERED_PAIR_OVERHEAD_NS = 30  # the extra time of a pair that is computed in lower-bound order
REORDERED_VALUE_OVERHEAD_NS = 0.5  # and its extra time per value of the candidate series
ROWS_PER_CUTOFF_CHECK = 4
PRUNING_SPEEDUP = 3
MAX_PRUNING_SLOWDOWN = 1.05  # a small expected loss is accepted, because the possible gain is large


def estimate_pair_ns(
    cell_count: float, metric_type: int, channel_count: int, steps_cell_ns: float, is_multiscale: bool
) -> float:
    """Estimate the time of one distance whose window contains `cell_count` cells."""
    cell_ns = CUSTOM_METRIC_CALL_NS.get(metric_type, BUILTIN_METRIC_CHANNEL_NS * channel_count) + steps_cell_ns
    if is_multiscale:
        cell_ns = max(cell_ns, MIN_MULTISCALE_CELL_NS)
    return cell_count * cell_ns


def estimate_alignment_ns(pair_count: int, pair_ns: float) -> float:
    """Estimate the time of `pair_count` warping paths, given the time of one distance."""
    return ALIGNMENT_SLOWDOWN * pair_count * pair_ns


def estimate_subsequence_search_ns(query_size: int, series_length: int) -> float:
    """Estimate the time of a subsequence search with a built-in metric. `query_size` is frames times channels."""
    return SUBSEQUENCE_CELL_NS * query_size * series_length


def estimate_hmm_pass_ns(state_count: int, frame_count: int) -> float:
    """Estimate the time of one forward, forward-backward or Viterbi pass."""
    return HMM_SCORE_NS * state_count * frame_count


def estimate_training_ns(value_count: int) -> float:
    """Estimate the time to train generative models on `value_count` values in total."""
    return TRAINING_VALUE_NS * value_count


def estimate_scoring_ns(value_count: int, model_count: int) -> float:
    """Estimate the time to score `value_count` values under each of `model_count` generative models."""
    return SCORING_VALUE_NS * value_count * model_count


def compute_panel_sample_size(pair_ns: float) -> float:
    """Compute how many series can be aligned within the time budget of one plot panel."""
    return PLOT_PANEL_BUDGET_NS / pair_ns


def compute_max_thread_count(estimated_ns: float) -> int:
    """Compute how many threads a job can amortize, which is 0 for a very small job."""
    return int(estimated_ns / MIN_NS_PER_THREAD)


def compute_tile_size(pair_count: int, pair_ns: float, worker_count: int, max_size: int) -> int:
    """Compute the number of pairs per tile, from 1 to `max_size`."""
    size = min(max_size, TARGET_TILE_NS / pair_ns)
    if worker_count != 1:
        size = min(size, pair_count / (worker_count * TILES_PER_WORKER))
    return max(1, int(size))


def should_use_threads(estimated_ns: float) -> bool:
    """Return whether a job is long enough to amortize a thread pool."""
    return estimated_ns >= MIN_THREADED_JOB_NS


def should_use_processes(estimated_ns: float) -> bool:
    """Return whether a job is long enough to amortize a round trip to other processes."""
    return estimated_ns >= MIN_MULTIPROCESS_JOB_NS


def is_small_job(estimated_ns: float, has_equal_lengths: bool, max_ns: float = inf) -> bool:
    """Return whether sorting, tiling and scheduling would dominate a job that also takes less than `max_ns`."""
    if not has_equal_lengths:
        max_ns = min(max_ns, MIN_SORTED_JOB_NS)
    return estimated_ns < min(max_ns, MIN_THREADED_JOB_NS)


def should_try_pruning(pair_ns: float, pair_count: int, has_equal_lengths: bool, has_window: bool) -> bool:
    """Return whether a neighbor search is long enough to amortize the setup of pruning."""
    min_pair_ns = MIN_PRUNED_PAIR_NS if has_equal_lengths else MIN_PRUNED_RAGGED_PAIR_NS
    min_tile_ns = MIN_PRUNED_TILE_NS if has_window else MIN_PRUNED_TILE_NS * UNWINDOWED_TILE_FACTOR
    return pair_ns >= min_pair_ns and pair_ns * pair_count >= min_tile_ns


def is_pruning_profitable(work_fraction: float, pair_ns: float, value_count: int) -> bool:
    """Return whether `work_fraction` of a tile, computed in lower-bound order, is faster than the whole tile.

    `value_count` is the length of a candidate series times its channel count.
    """
    unpruned_ns = pair_ns + PAIR_OVERHEAD_NS
    overhead_ns = REORDERED_PAIR_OVERHEAD_NS + REORDERED_VALUE_OVERHEAD_NS * value_count
    return work_fraction * (unpruned_ns + overhead_ns) < MAX_PRUNING_SLOWDOWN * unpruned_ns


def estimate_pruned_pair_ns(pair_ns: float) -> float:
    """Estimate the mean time per pair of a pruned search, given the time of one distance."""
    return pair_ns / PRUNING_SPEEDUP


def estimate_abandoning_fraction(closeness: float, length: int) -> float:
    """Estimate the fraction of a pair's `length` rows that are computed before early abandoning.

    `closeness` is the mean ratio of the cutoff to the distance. A pair at ten times the cutoff is abandoned after
    about a fifth of its rows.
    """
    return min(1, 2 * closeness + ROWS_PER_CUTOFF_CHECK / length)
