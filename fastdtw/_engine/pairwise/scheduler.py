"""Decide how many workers a pairwise job gets, and how many pairs each task holds."""

from math import inf

from fastdtw._engine.config import DistanceConfig
from fastdtw._inputs.collection import Collection
from fastdtw._runtime import cost_model
from fastdtw._runtime.scheduling import select_worker_count

MAX_PAIRS_PER_TILE = 128 * 128


def plan_tiles(
    config: DistanceConfig,
    xs: Collection,
    ys: Collection,
    pair_count: int,
    n_jobs: int | None,
    *,
    fixed_tiles: bool = False,
) -> tuple[int, int]:
    """Return the worker count and the pairs per tile. With `fixed_tiles`, the latter does not depend on `n_jobs`."""
    pair_ns = config.estimate_pair_ns(xs, ys)
    worker_count = select_worker_count(n_jobs, pair_count * pair_ns, config.metric.is_custom)
    tile_size = cost_model.compute_tile_size(
        pair_count, pair_ns, 1 if fixed_tiles else worker_count, MAX_PAIRS_PER_TILE
    )
    return worker_count, tile_size


def is_single_tile(
    config: DistanceConfig, xs: Collection, ys: Collection, n_jobs: int | None, max_ns: float = inf
) -> bool:
    """Return whether all pairs take so little time, and under `max_ns`, that scheduling them would not be repaid."""
    pair_count = len(xs) * len(ys)
    estimated_ns = pair_count * config.estimate_pair_ns(xs, ys)
    return (
        pair_count <= MAX_PAIRS_PER_TILE
        and cost_model.is_small_job(estimated_ns, bool(xs.common_length and ys.common_length), max_ns)
        and select_worker_count(n_jobs, estimated_ns, config.metric.is_custom) == 1
    )
