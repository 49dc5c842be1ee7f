"""The registry of built-in metrics and cell rules, with their traits.

The build generates the kernels' enums, trait predicates and dispatch from this file (the ``.tp`` templates). A metric's
arithmetic is in ``warp/costs/NAME.pxi``, and a rule's in ``warp/cells/NAME.pxi``.
"""

METRIC_TRAITS = {
    "has_name": "`dist` accepts its name",
    "is_norm": "on one channel it is the absolute difference",
    "is_monotonic": "the rounded cost is monotonic in each difference, so LB_Keogh needs no tolerance",
    "uses_maximum": "the channels' terms are combined by their maximum, not their sum",
    "is_scaled": "differences are divided by the largest of their frame, to keep their powers in range",
    "uses_logarithms": "the term function receives the logarithm of the scaled difference",
    "uses_unit_vectors": "frames are scaled to length 1 first",
    "uses_sphere": "frames are (latitude, longitude) in degrees, and are converted to 3-D unit vectors first",
    "can_overflow": "ordinary values may give an infinite cost",
}
METRICS = {
    "cityblock": {"has_name", "is_norm", "is_monotonic"},
    "sqeuclidean": {"has_name", "is_monotonic"},
    "euclidean": {"has_name", "is_norm", "is_monotonic"},
    "chebyshev": {"has_name", "is_norm", "is_monotonic", "uses_maximum"},
    "cosine": {"has_name", "uses_unit_vectors"},
    "scaled_euclidean": {"is_norm", "is_scaled"},
    "minkowski": {"is_norm", "is_scaled", "uses_logarithms", "can_overflow"},
    "integer_minkowski": {"is_norm", "is_scaled"},
    "haversine": {"uses_sphere"},
}

RULE_TRAITS = {
    "is_nondecreasing": "accumulated costs never decrease along a path, so cutoffs and pruning are valid",
    "adds_every_cost": "each cell adds at least its point cost, so LB_Keogh is valid",
    "is_reversible": "reversing both series preserves each path's cost, so pruning may sweep backward",
    "masks_by_cost": "an infinite point cost makes the cell infinite",
    "records_inline": "paths are common enough to justify a build of the recording loop for each scalar cost",
    "has_borders": "frames may be skipped before the first match, so each series begins with a gap frame",
    "has_distance": "the distance is `finalize_NAME_distance` of the last accumulated cost",
    "reads_diagonal_cost": "CellInputs.diagonal_cost",
    "reads_steps": "CellInputs.x_skip and y_skip, as the cost from each frame to the one before it",
    "reads_gaps": "CellInputs.x_skip and y_skip, as the cost from each frame to the gap frame",
    "reads_missing": "CellInputs.x_skip and y_skip, as flags for missing frames, whose cost is NaN",
    "reads_tolerance": "CellInputs.tolerance: parameter 0, plus the cost of parameter 1 standard deviations",
    "reads_turns": "CellInputs.x_turn and y_turn",
    "reads_offset": "CellInputs.offset_term, from `compute_NAME_offset_term`",
}
RULES = {
    "standard": {"is_nondecreasing", "adds_every_cost", "is_reversible", "masks_by_cost", "records_inline"},
    "weighted": {"is_nondecreasing", "adds_every_cost"},  # as far as its weights and penalties allow
    "symmetric2": {"is_nondecreasing", "adds_every_cost", "masks_by_cost", "records_inline"},
    "arow": {"is_nondecreasing", "masks_by_cost", "records_inline", "reads_missing"},
    "adtw": {"is_nondecreasing", "adds_every_cost", "is_reversible", "masks_by_cost"},
    "wdtw": {"is_nondecreasing", "reads_offset"},
    "msm": {"is_nondecreasing", "reads_steps", "reads_turns"},
    "twe": {"is_nondecreasing", "reads_steps", "reads_diagonal_cost", "reads_offset"},
    "erp": {"is_nondecreasing", "has_borders", "reads_gaps"},
    "lcss": {"is_nondecreasing", "has_borders", "has_distance", "reads_tolerance"},
    "edr": {"is_nondecreasing", "has_borders", "reads_tolerance"},
    "frechet": {"is_nondecreasing", "masks_by_cost"},
}


def select_by_trait(entries: dict[str, set[str]], trait: str) -> list[str]:
    """Return the names in `entries` that have `trait`."""
    return [name for name, traits in entries.items() if trait in traits]
