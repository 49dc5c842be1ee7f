"""A step pattern or an elastic measure, compiled to the struct that the kernels read."""

from libc.math cimport INFINITY

from fastdtw._kernels.common.runtime cimport allocate, allocate_doubles, release_arena
from fastdtw._kernels.pairs.traits cimport (
    PATTERN, STANDARD, SYMMETRIC2, WEIGHTED, adds_every_cost, is_nondecreasing, reads_steps,
)

ASYMMETRIC_P1 = [(1, 2, [(0, 1, 0.5), (0, 0, 0.5)]), (1, 1, [(0, 0, 1)]), (2, 1, [(1, 0, 1), (0, 0, 1)])]


cdef class CompiledSteps:
    """Steps built from `(rows, columns, terms, penalty)` per move; a term is `(rows_back, columns_back, weight)`.

    A penalty is a float, or a tuple with one float per column. An elastic measure passes the three unit moves in order
    of preference, and then its rule and the rule's parameters.
    """

    def __cinit__(self, moves, rule=None, parameters=()):
        cdef Steps* steps = &self.steps
        cdef Py_ssize_t k
        read_moves(steps, &self.arena, moves)
        summarize_moves(steps)
        steps.is_asymmetric_p1 = steps.shape == 212 and ASYMMETRIC_P1 == [
            (rows, columns, [tuple(term) for term in terms]) for rows, columns, terms, _ in moves
        ]
        detect_unit_moves(steps, &self.arena)
        if rule is not None:
            steps.rule = rule
            steps.is_measure = True
            steps.is_nondecreasing = is_nondecreasing(rule)
            steps.adds_every_cost = adds_every_cost(rule)
            steps.parameters = [0, 0, 0, 0, 0, 0]
            for k, value in zip(range(MAX_PARAMETER_COUNT), parameters):
                steps.parameters[k] = value

    def __dealloc__(self):
        release_arena(&self.arena)

    @property
    def has_unit_moves(self):
        """Whether the moves are the three unit moves, with penalties that do not vary by column."""
        return self.steps.rule != PATTERN

    @property
    def is_nondecreasing(self):
        """Whether accumulated costs never decrease along a path, given nonnegative point costs."""
        return self.steps.is_nondecreasing

    @property
    def adds_every_cost(self):
        """Whether each point of both series adds at least its minimum point cost to every path."""
        return self.steps.adds_every_cost

    @property
    def reads_previous_frame(self):
        """Whether a cell depends on the frame before its own."""
        return reads_steps(self.steps.rule)

    @property
    def max_column_step(self):
        """The maximum number of columns that a move spans."""
        return self.steps.max_column_step


cdef int read_moves(Steps* steps, Arena* arena, object moves) except -1:
    cdef Move* move
    cdef Py_ssize_t k, t
    steps.rule = PATTERN
    steps.move_count = len(moves)
    steps.is_nondecreasing = True
    steps.moves = <Move*>allocate(arena, START + 1, sizeof(Move))
    steps.moves[START] = Move(1, 1, 1, NULL, 0, NULL)
    for k, (rows, columns, terms, penalty) in enumerate(moves):
        move = &steps.moves[k]
        move[0] = Move(rows, columns, len(terms), <Term*>allocate(arena, len(terms), sizeof(Term)), 0, NULL)
        for t, (rows_back, columns_back, weight) in enumerate(terms):
            move.terms[t] = Term(rows_back, columns_back, weight)
            steps.has_zero_weight |= move.terms[t].weight == 0
        if isinstance(penalty, tuple):
            move.column_penalties = allocate_doubles(arena, len(penalty))
            for t, value in enumerate(penalty):
                move.column_penalties[t] = value
            steps.is_nondecreasing &= min(penalty) >= 0
        else:
            move.penalty = penalty
            steps.is_nondecreasing &= move.penalty >= 0
        steps.term_count += move.term_count
        steps.max_row_step = max(steps.max_row_step, move.rows)
        steps.max_column_step = max(steps.max_column_step, move.columns)
    return 0


cdef void summarize_moves(Steps* steps) noexcept:
    """Set the range of slopes and the shape."""
    cdef const Move* move
    cdef Py_ssize_t k
    cdef double slope
    cdef bint has_shape = steps.move_count <= 9 and not steps.has_zero_weight
    steps.min_slope = INFINITY
    for k in range(steps.move_count):
        move = &steps.moves[k]
        slope = <double>move.columns / move.rows if move.rows > 0 else INFINITY
        steps.min_slope = min(steps.min_slope, slope)
        steps.max_slope = max(steps.max_slope, slope)
        has_shape &= move.rows > 0 and move.term_count <= 9 and move.penalty == 0 and move.column_penalties == NULL
        steps.shape = 10 * steps.shape + move.term_count if has_shape else 0


cdef bint is_symmetric2(const double* parameters) noexcept:
    """Return whether the parameters of the WEIGHTED rule are those of symmetric2."""
    if parameters[0] != 1 or parameters[1] != 1 or parameters[2] != 2:
        return False
    return parameters[3] == parameters[4] == parameters[5] == 0


cdef inline int get_move_index(const Move* move) noexcept:
    """Return 0 for UP, 1 for LEFT and 2 for DIAGONAL."""
    return move.rows + 2 * move.columns - 1


cdef int detect_unit_moves(Steps* steps, Arena* arena) except -1:
    """Map the three unit moves to a cell rule: STANDARD, SYMMETRIC2, or WEIGHTED with weights and penalties."""
    cdef Move* move
    cdef int k, bits, move_bits = 0
    if steps.move_count != 3 or steps.max_row_step != 1 or steps.max_column_step != 1:
        return 0
    for k in range(3):
        move = &steps.moves[k]
        if move.term_count == 1 and move.column_penalties == NULL and move.penalty < 1e300:
            move_bits |= 1 << get_move_index(move)
    if move_bits != UP | LEFT | DIAGONAL:
        return 0
    steps.rule = STANDARD if 1 << get_move_index(&steps.moves[1]) == LEFT else WEIGHTED
    steps.adds_every_cost = steps.is_nondecreasing
    steps.preferred_moves = <Move*>allocate(arena, 8, sizeof(Move))
    steps.preferred_moves[0] = steps.moves[START]
    for k in range(2, -1, -1):
        move = &steps.moves[k]
        steps.parameters[get_move_index(move)] = move.terms[0].weight
        steps.parameters[3 + get_move_index(move)] = move.penalty
        steps.adds_every_cost &= move.terms[0].weight >= 1
        if move.terms[0].weight != 1 or move.penalty != 0:
            steps.rule = WEIGHTED
        for bits in range(8):
            if bits >> get_move_index(move) & 1:
                steps.preferred_moves[bits] = move[0]
    if is_symmetric2(steps.parameters):
        steps.rule = SYMMETRIC2
    return 0
