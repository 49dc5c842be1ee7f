# Online alignment: the traversal by patterns, resumed for each new frame of x. Rows are renumbered so that the new one
# is always row `depth`, and the state is the history of the rows before it.


cdef class OnlineFill:
    """The last rows of an open-ended alignment against the y of `pair`, whose x is ignored.

    With `radius >= 0`, each row is limited to that many columns on each side of the previous row's best end. After an
    open beginning, the first `radius` rows are not limited. A finite `jump_penalty` lets a path continue from the
    previous row's best end at any column of the window. `pair` sets `open_begin` and the normalization of the end.
    """

    cdef PairBlock pair
    cdef CompiledSteps steps
    cdef FillContext context
    cdef RowHistory history
    cdef Pair rows
    cdef Arena y_arena, history_arena
    cdef Py_ssize_t* starts
    cdef Py_ssize_t* stops
    cdef Py_ssize_t radius
    cdef double jump_penalty
    cdef bint open_begin
    cdef readonly Py_ssize_t frame_count, column
    cdef readonly double cost  # of the best path so far; infinite if there is none

    def __cinit__(self, PairBlock pair not None, CompiledSteps steps not None, Py_ssize_t radius, double jump_penalty):
        cdef FillContext* context = &self.context
        pair.check_not_empty()
        self.pair = pair
        self.steps = steps
        self.radius = radius
        self.jump_penalty = jump_penalty
        self.open_begin = pair.ends.open_begin
        init_context(context, pair, steps, False)
        prepare_pairs(context, pair)
        select_pair(context, pair, 0)
        self.rows = context.pair[0]
        self.rows.cell_count = 0  # disables the cache of future rows' costs
        context.pair = &self.rows
        init_history(context, &self.history)
        self.rows.n = self.history.depth + 1
        self.rows.starts = self.starts = allocate_indices(&context.scratch, 2 * self.rows.n)
        self.rows.stops = self.stops = self.starts + self.rows.n
        fill_doubles(self.history.costs, self.history.depth * self.history.stride, INFINITY)
        memset(self.starts, 0, 2 * self.rows.n * sizeof(Py_ssize_t))
        # Preparing new frames releases the context's arenas, so what must persist moves out of them.
        self.y_arena = context.arena
        self.history_arena = context.scratch
        context.arena.head = context.scratch.head = NULL

    def __dealloc__(self):
        release_context(&self.context)
        release_arena(&self.y_arena)
        release_arena(&self.history_arena)

    def update(self, cnp.ndarray frames not None, Py_ssize_t first=0):
        """Process frames[first:], and return the best column after each. Earlier frames supply only the previous frame.

        `frames` is validated, nonempty, contiguous float64. A callable's exception leaves the state undefined.
        """
        cdef FillContext* context = &self.context
        cdef cnp.npy_intp t, count = frames.shape[0] - first
        cdef cnp.ndarray columns = cnp.PyArray_EMPTY(1, &count, cnp.NPY_INTP, 0)
        cdef PreparedSeries x = PreparedSeries(<double*>cnp.PyArray_DATA(frames), 0, NULL, 0)
        cdef int rule = context.steps.rule
        x.frames = x.source
        self.pair.replace_x(frames, 0)
        release_context(context)
        if needs_preparation(&self.pair.metric, rule):
            prepare_series(context, &x, frames.shape[0], False)
        for t in range(count):
            self.pair.replace_x(frames, first + t - self.history.depth)
            self.rows.x = x.frames + (first + t - self.history.depth) * context.frame_stride
            self.fill_next_row()
            (<Py_ssize_t*>cnp.PyArray_DATA(columns))[t] = self.column
        return columns

    cdef Span get_cost_span(self, Py_ssize_t i) noexcept:
        """Return the columns in which `load_costs` may have written row i."""
        return Span(max(self.starts[i] - self.history.margin - LANES, 0), min(self.stops[i] + LANES, self.rows.m))

    cdef int fill_next_row(self) except -1:
        cdef FillContext* context = &self.context
        cdef RowHistory* history = &self.history
        cdef Py_ssize_t i, depth = history.depth
        cdef bint is_limited = self.radius >= 0 and not (self.open_begin and self.frame_count <= self.radius)
        for i in range(depth):
            self.starts[i] = self.starts[i + 1]
            self.stops[i] = self.stops[i + 1]
        self.starts[depth] = max(self.column - self.radius, 0) if is_limited else 0
        self.stops[depth] = min(self.column + self.radius + 1, self.rows.m) if is_limited else self.rows.m
        history.phase = depth + self.frame_count % depth
        cdef double* costs = get_history_row(history, history.costs, depth)
        cdef Span written = self.get_cost_span(0)
        if self.radius >= 0:  # a move through a cell outside its row's window is forbidden
            clear_columns(costs, written.begin, written.end)
        context.ends.open_begin = self.open_begin or self.frame_count > 0
        history.allows_start = self.frame_count == 0 or self.jump_penalty < INFINITY
        history.start_cost = self.cost + self.jump_penalty if self.frame_count > 0 else 0
        fill_pattern_row(context, history, depth, NULL)
        written = self.get_cost_span(depth)
        clear_columns(costs, written.begin, self.starts[depth])
        clear_columns(costs, self.stops[depth], written.end)
        self.frame_count += 1
        select_end_after(context, get_history_row(history, history.accumulated, depth), self.frame_count)
        self.cost = self.rows.distance
        if self.cost < INFINITY:
            self.column = self.rows.last_column
        return 0

    def get_state(self):
        """Return `(frame_count, column, cost, rows)`, with `(start, stop, accumulated, costs)` for each kept row."""
        cdef RowHistory* history = &self.history
        cdef Py_ssize_t i
        cdef Span span
        rows = []
        for i in range(1, history.depth + 1):
            span = self.get_cost_span(i)
            accumulated = <double[:self.rows.m]>get_history_row(history, history.accumulated, i)
            costs = <double[:self.rows.m]>get_history_row(history, history.costs, i)
            rows.append((self.starts[i], self.stops[i], np.array(accumulated[span.begin:span.end]),
                         np.array(costs[span.begin:span.end])))
        return self.frame_count, self.column, self.cost, rows

    def set_state(self, state):
        """Restore the result of `get_state`, from an object with the same arguments."""
        cdef RowHistory* history = &self.history
        cdef Py_ssize_t i
        cdef Span span
        self.frame_count, self.column, self.cost, rows = state
        history.phase = history.depth + (self.frame_count + history.depth - 1) % history.depth
        fill_doubles(history.accumulated, history.depth * history.stride, INFINITY)
        fill_doubles(history.costs, history.depth * history.stride, INFINITY)
        for i in range(1, history.depth + 1):
            self.starts[i], self.stops[i], accumulated, costs = rows[i - 1]
            span = self.get_cost_span(i)
            np.asarray(<double[:self.rows.m]>get_history_row(history, history.accumulated, i))[span.begin:span.end] = (
                accumulated
            )
            np.asarray(<double[:self.rows.m]>get_history_row(history, history.costs, i))[span.begin:span.end] = costs
