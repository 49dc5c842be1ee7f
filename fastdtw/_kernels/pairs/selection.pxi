# Selection of the k smallest distances in each row.


def select_smallest(const double[:, :] distances, double[:, ::1] nearest, Py_ssize_t[:, ::1] columns):
    """Write each row's k smallest distances in ascending order, and their columns. Ties go to the lower column.

    This is an insertion sort, so k should be small.
    """
    cdef Py_ssize_t row, column, index, k = nearest.shape[1]
    cdef double distance
    with nogil:
        for row in range(distances.shape[0]):
            for column in range(distances.shape[1]):
                distance = distances[row, column]
                index = min(column, k - 1)
                if column >= k and not distance < nearest[row, index]:
                    continue
                while index > 0 and distance < nearest[row, index - 1]:
                    nearest[row, index] = nearest[row, index - 1]
                    columns[row, index] = columns[row, index - 1]
                    index -= 1
                nearest[row, index] = distance
                columns[row, index] = column
