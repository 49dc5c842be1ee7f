# The traceback. A fill records one backpointer byte per cell, for a whole window or one tile, and the traceback follows
# them.

cdef extern from "Python.h":
    const bint PY_BIG_ENDIAN

cdef struct Backpointers:
    uint8_t* codes  # the code of cell (i, j) is codes[origins[i - first_row] + j * stride]
    Py_ssize_t* origins
    Py_ssize_t stride
    const Move* moves  # indexed by code
    Py_ssize_t first_row
    Py_ssize_t first_step  # for a tile of strips, whose left edge is skewed; otherwise 0

cdef struct Cell:
    Py_ssize_t i, j


cdef inline double set_code_bits(double codes, uint64_t code, bint condition) noexcept nogil:
    """Set `code` in the bits of a double under `condition`; not every instruction set can select between integers."""
    return from_bits(to_bits(codes) | to_bits(from_bits(code) if condition else 0.0))


cdef inline Py_ssize_t get_byte_offset(Py_ssize_t index) noexcept nogil:
    """Return the memory offset of a double's byte with significance `index`."""
    return 7 - index if PY_BIG_ENDIAN else index


cdef int allocate_paths(Pair* pairs, Py_ssize_t count, Arena* arena) except -1 nogil:
    """Allocate all paths at once. Each starts empty, at the end of its slice."""
    cdef Py_ssize_t k, size = 0
    for k in range(count):
        size += 2 * (pairs[k].n + pairs[k].m)
    cdef Py_ssize_t* end = allocate_indices(arena, size)
    for k in range(count):
        end += 2 * (pairs[k].n + pairs[k].m)
        pairs[k].path = end
        pairs[k].path_length = 0
    return 0


cdef inline Py_ssize_t* prepend_cell(Py_ssize_t* path, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    path -= 2
    path[0] = i
    path[1] = j
    return path


cdef inline Cell trace_back(Pair* pair, const Backpointers* backpointers, Cell cell,
                            bint has_unit_moves) noexcept nogil:
    """Extend the path backward from `cell`, and return the first cell outside `backpointers`."""
    cdef Py_ssize_t* path = pair.path
    cdef Backpointers local = backpointers[0]
    cdef Py_ssize_t t, i = cell.i, j = cell.j
    cdef Py_ssize_t code, row_step, origin = local.origins[i - local.first_row]
    cdef unsigned int row_bits = 0, column_bits = 0
    cdef const Move* move
    if has_unit_moves:
        for code in range(8):
            row_bits |= local.moves[code].rows << code
            column_bits |= local.moves[code].columns << code
    while i >= local.first_row and (local.first_step == 0 or get_strip_step(i, j) >= local.first_step):
        path = prepend_cell(path, i, j)
        code = local.codes[origin + j * local.stride]
        if has_unit_moves:  # branch-free, and without a dependent load
            row_step = row_bits >> code & 1
            origin += (local.origins[max(i - local.first_row - 1, 0)] - origin) & -row_step
            i = i - row_step
            j = j - (column_bits >> code & 1)
        else:
            move = &local.moves[code]
            for t in range(move.term_count - 2, -1, -1):
                path = prepend_cell(path, i - move.terms[t].rows_back, j - move.terms[t].columns_back)
            i = i - move.rows
            j = j - move.columns
            origin = local.origins[max(i - local.first_row, 0)]
    pair.path_length += (pair.path - path) // 2
    pair.path = path
    return Cell(i, j)


cdef void trace_diagonal(Pair* pair) noexcept nogil:
    """Set the path to the diagonal, which is the coarse path of two equal series."""
    cdef Py_ssize_t i
    for i in range(pair.n - 1, -1, -1):
        pair.path = prepend_cell(pair.path, i, i)
    pair.path_length = pair.n
    pair.distance = 0


cdef inline bint confirm_path(Pair* pair) noexcept nogil:
    """Return whether the fill found a path. If not, set `pair.path` to NULL."""
    if pair.distance == INFINITY:
        pair.path = NULL
    return pair.path != NULL
