# Move-split-merge (Stefan, Athitsos and Das, 2013). Parameter: c, the cost of a split or a merge.


cdef inline double compute_split_merge_cost(double base_cost, double turn, double to_previous,
                                            double to_other) noexcept nogil:
    return base_cost + zero_if(turn <= 0, min_double(to_previous, to_other))


cdef inline CellResult compute_msm_cell(CellInputs inputs, ReadPointer parameters, double up, double left,
                                        double diagonal) noexcept nogil:
    return select_best_move(up + compute_split_merge_cost(parameters[0], inputs.x_turn, inputs.x_skip, inputs.cost),
                            left + compute_split_merge_cost(parameters[0], inputs.y_turn, inputs.y_skip, inputs.cost),
                            diagonal + inputs.cost, inputs.cost)
