# The sums for DTW barycenter averaging.


cdef inline void add_matches(const Pair* pair, Py_ssize_t channel_count, double weight, WritePointer sums,
                             WritePointer weight_sums) noexcept nogil:
    cdef Py_ssize_t step, i, j, c
    for step in range(pair.path_length):
        i = pair.path[2 * step]
        j = pair.path[2 * step + 1]
        weight_sums[i] += weight
        for c in range(channel_count):
            sums[i * channel_count + c] += weight * (pair.y[j * channel_count + c] - pair.x[i * channel_count + c])


cdef void add_observed_matches(const Pair* pair, const Metric* metric, double weight, double* sums,
                               double* weight_sums, double* channel_weights) noexcept nogil:
    """Add matches like `add_matches`, but wrap periodic differences and skip NaN."""
    cdef Py_ssize_t step, i, j, c, channel_count = metric.channel_count
    cdef double difference
    for step in range(pair.path_length):
        i = pair.path[2 * step]
        j = pair.path[2 * step + 1]
        weight_sums[i] += weight
        for c in range(channel_count):
            difference = pair.y[j * channel_count + c] - pair.x[i * channel_count + c]
            if isnan(difference):
                continue
            sums[i * channel_count + c] += weight * reduce_angle(difference, get_period(metric.periods, c))
            if channel_weights != NULL:
                channel_weights[i * channel_count + c] += weight


def sum_matches(PairBlock pairs not None, const double[::1] weights, const Py_ssize_t[::1] first_rows,
                double[:, ::1] sums, double[::1] weight_sums, double[:, ::1] channel_weights=None):
    """For each cell (i, j) of pair k's path, add y[j] - x[i] to `sums` and 1 to `weight_sums`, times weights[k].

    The destination row is first_rows[k] + i. Periodic differences are wrapped. If `channel_weights` is given, NaN
    differences are skipped, and it receives the weights of the others. A pair with no path adds nothing.
    """
    cdef Py_ssize_t k, channel_count = pairs.metric.channel_count
    with nogil:
        for k in range(pairs.count):
            if pairs.metric.periods != NULL or channel_weights is not None:
                add_observed_matches(&pairs.items[k], &pairs.metric, weights[k], &sums[first_rows[k], 0],
                                     &weight_sums[first_rows[k]],
                                     NULL if channel_weights is None else &channel_weights[first_rows[k], 0])
            elif channel_count == 1:
                add_matches(&pairs.items[k], 1, weights[k], &sums[first_rows[k], 0], &weight_sums[first_rows[k]])
            else:
                add_matches(&pairs.items[k], channel_count, weights[k], &sums[first_rows[k], 0],
                            &weight_sums[first_rows[k]])
