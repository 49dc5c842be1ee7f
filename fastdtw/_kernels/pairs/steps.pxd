# Declarations of compiled steps; see steps.pyx.

from fastdtw._kernels.common.memory cimport Arena

cdef enum:  # the three moves of one cell, as bits
    UP = 1
    LEFT = 2
    DIAGONAL = 4

cdef enum:
    START = 255  # the code of a path's first cell
    MAX_PARAMETER_COUNT = 6

cdef struct Term:  # a cell whose cost a move adds, as an offset back from the move's destination
    Py_ssize_t rows_back, columns_back
    double weight

cdef struct Move:
    Py_ssize_t rows, columns
    Py_ssize_t term_count
    Term* terms  # in path order, so the last is the destination
    double penalty
    double* column_penalties  # replaces `penalty` unless NULL

cdef struct Steps:
    int rule  # every rule but PATTERN has just the moves UP, LEFT and DIAGONAL
    double parameters[MAX_PARAMETER_COUNT]  # interpreted by the rule
    bint is_measure  # the rule defines the move costs, and `moves` only their order of preference
    bint is_nondecreasing, adds_every_cost
    bint has_zero_weight  # a zero weight times an infinite cost is NaN
    Py_ssize_t move_count, term_count
    Move* moves  # in order of preference; moves[START] leaves the matrix
    Py_ssize_t max_row_step, max_column_step
    double min_slope, max_slope  # columns per row, over the moves; a horizontal move's is infinite
    bint is_asymmetric_p1
    int shape  # each move's term count as a decimal digit; 0 with penalties, zero weights or horizontal moves
    Move* preferred_moves  # unless the rule is PATTERN: the preferred move for each set of move bits


cdef class CompiledSteps:
    cdef Steps steps
    cdef Arena arena
