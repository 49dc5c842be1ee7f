# Forced alignment: the best path of frames through a transcript's tokens and, for CTC, the blanks around them. States
# do not depend on others in the same frame, so a frame vectorizes as stored. The forward pass checkpoints each segment
# of frames. The traceback refills only the tokens that a segment's frames can span.

cdef enum:
    FRAME_GROUP = 4  # a token's scores for this many frames are fetched together
    TOKENS_PER_TILE = 320  # a tile stays in the L1 cache throughout a segment
    MAX_DENSE_CLASSES = 128
    TARGET_CHECKPOINT_BYTES = 1 << 27

cdef struct Transcript:
    const char* log_probs
    const double* wildcard_scores  # [frame]: the scores of the extra class `class_count`, or NULL
    bint is_float32, has_blank
    bint is_first_optional, is_last_optional  # a path may skip that token
    bint uses_all_classes  # `used_classes` begins with every class, in order
    bint is_in_order  # token k is class k, and there is no blank, so the scores need no gathering
    Py_ssize_t frame_count, class_count, token_count, first_frame
    const Py_ssize_t* used_classes  # the classes that occur, or all if they are few; then the blank
    Py_ssize_t used_count
    Py_ssize_t* score_indices  # [token]: its index in `used_classes`
    double* barriers  # [token]: -inf if it repeats the one before, so that a blank must come between; otherwise 0
    double* scores  # of the current segment: [group of frames][used class][frame]
    double* boundary  # [frame of the segment]: the previous frame's score of the token before the tile
    double* tile  # working memory


cdef inline void group_scores(Transcript* transcript, const floating* values, Py_ssize_t count) noexcept nogil:
    """Transpose a segment's scores so that each class's are contiguous within a group of frames."""
    cdef Py_ssize_t t, c, frame, label
    cdef Py_ssize_t interleaved_count = 0
    cdef Py_ssize_t class_count = transcript.class_count
    cdef Py_ssize_t used_count = transcript.used_count
    cdef double* out
    for t in range(round_up(count, FRAME_GROUP)):
        out = transcript.scores + t // FRAME_GROUP * FRAME_GROUP * used_count
        if t % FRAME_GROUP == 0:
            interleaved_count = 0
            if transcript.uses_all_classes and t + FRAME_GROUP <= count:
                interleaved_count = class_count // WIDTH * WIDTH
            interleave_four_rows(out, values + t * class_count, class_count, interleaved_count)
        frame = min(t, count - 1)
        for c in range(interleaved_count, used_count):
            label = transcript.used_classes[c]
            if label < class_count:
                out[c * FRAME_GROUP + t % FRAME_GROUP] = values[frame * class_count + label]
            else:
                out[c * FRAME_GROUP + t % FRAME_GROUP] = transcript.wildcard_scores[transcript.first_frame + frame]


cdef inline void read_in_order(WritePointer out, const floating* scores, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(count):
        out[k] = scores[k]


cdef void load_segment(Transcript* transcript, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    transcript.first_frame = first
    if transcript.is_float32 and not transcript.is_in_order:
        group_scores(transcript, <const float*>transcript.log_probs + first * transcript.class_count, count)
    elif not transcript.is_in_order:
        group_scores(transcript, <const double*>transcript.log_probs + first * transcript.class_count, count)
    fill_doubles(transcript.boundary, count, -INFINITY)
    if first == 0 and not transcript.has_blank:
        transcript.boundary[0] = 0


cdef inline void gather_scores(WritePointer rows, WritePointer gathered, ReadPointer scores,
                               const Py_ssize_t* score_indices, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t block, k, t
    for block in range(count // 4):
        vectorize_inner_loop()
        for k in range(4):
            copy_doubles(gathered + (4 * block + k) * FRAME_GROUP, scores + score_indices[4 * block + k] * FRAME_GROUP,
                         FRAME_GROUP)
    for k in range(count // WIDTH * WIDTH):
        for t in range(FRAME_GROUP):
            rows[t * TOKENS_PER_TILE + k] = gathered[k * FRAME_GROUP + t]


cdef inline void advance_states(bint has_blank, bint is_recorded, WritePointer tokens, WritePointer blanks,
                                WritePointer codes, ReadPointer before, ReadPointer barriers, ReadPointer scores,
                                double blank_score, Py_ssize_t count) noexcept nogil:
    """Advance one frame. A code is the distance back to the best predecessor, smallest on ties; a double packs two."""
    cdef Py_ssize_t block, k, index
    cdef double blank = 0, token, previous, entering, code
    cdef uint64_t one_back = <uint64_t>1 << (32 if has_blank and not PY_BIG_ENDIAN else 0)  # for a token
    for block in range(count // WIDTH):
        vectorize_inner_loop()
        for k in range(WIDTH):
            index = block * WIDTH + k
            token = before[index]
            previous = before[index - 1]
            entering = previous
            code = from_bits(one_back)
            if has_blank:
                blank = blanks[index]
                entering = max_double(previous + barriers[index], blank)
                blanks[index] = max_double(previous, blank) + blank_score
                code = from_bits(2 * one_back) if entering > blank else code
            tokens[index] = max_double(entering, token) + scores[index]
            if is_recorded:
                code = zero_if(entering <= token, code)
                codes[index] = (set_code_bits(code, (<uint64_t>1 << 32) // one_back, previous > blank) if has_blank
                                else code)


cdef inline void fill_tile(bint has_blank, bint is_recorded, Transcript* transcript, double* tokens, double* blanks,
                           Py_ssize_t first, Py_ssize_t count, Py_ssize_t frame_count, double* codes,
                           Py_ssize_t code_stride) noexcept nogil:
    cdef double* rows = transcript.tile
    cdef double* before = rows + 2 * FRAME_GROUP * TOKENS_PER_TILE + WIDTH
    cdef double* after = before + TOKENS_PER_TILE + WIDTH
    cdef const double* scores = NULL
    cdef Py_ssize_t t, start, tokens_read = min(count, transcript.token_count - first)
    cdef double blank_score = 0
    copy_doubles(before, tokens, count)
    for t in range(frame_count):
        start = (transcript.first_frame + t) * transcript.class_count + first
        if not has_blank and transcript.is_in_order and transcript.is_float32:
            read_in_order(rows + t % FRAME_GROUP * TOKENS_PER_TILE, <const float*>transcript.log_probs + start,
                          tokens_read)
        elif not has_blank and transcript.is_in_order:
            read_in_order(rows + t % FRAME_GROUP * TOKENS_PER_TILE, <const double*>transcript.log_probs + start,
                          tokens_read)
        elif t % FRAME_GROUP == 0:
            scores = transcript.scores + t * transcript.used_count
            gather_scores(rows, rows + FRAME_GROUP * TOKENS_PER_TILE, scores, transcript.score_indices + first, count)
        if has_blank:
            blank_score = scores[(transcript.used_count - 1) * FRAME_GROUP + t % FRAME_GROUP]
        before[PREVIOUS], transcript.boundary[t] = transcript.boundary[t], before[count - 1]
        advance_states(has_blank, is_recorded, after, blanks, codes + t * code_stride if is_recorded else NULL, before,
                       transcript.barriers + first, rows + t % FRAME_GROUP * TOKENS_PER_TILE, blank_score, count)
        before, after = after, before
    copy_doubles(tokens, before, count)


cdef int fill_segment(Transcript* transcript, InterruptPoller* poller, double* tokens, double* blanks, Span span,
                      Py_ssize_t first_frame, Py_ssize_t frame_count, double* codes) except -1 nogil:
    """Advance the scores of a span of tokens and their preceding blanks. `tokens` and `blanks` start at the span."""
    cdef Py_ssize_t count, offset = 0, width = span.end - span.begin
    load_segment(transcript, first_frame, frame_count)
    if span.begin > 0:
        transcript.boundary[0] = -INFINITY
    while offset < width:
        count = min(width - offset, TOKENS_PER_TILE)
        if transcript.has_blank and codes == NULL:
            fill_tile(True, False, transcript, tokens + offset, blanks + offset, span.begin + offset, count,
                      frame_count, NULL, 0)
        elif transcript.has_blank:
            fill_tile(True, True, transcript, tokens + offset, blanks + offset, span.begin + offset, count, frame_count,
                      codes + offset, width)
        elif codes == NULL:
            fill_tile(False, False, transcript, tokens + offset, NULL, span.begin + offset, count, frame_count, NULL, 0)
        else:
            fill_tile(False, True, transcript, tokens + offset, NULL, span.begin + offset, count, frame_count,
                      codes + offset, width)
        record_work(poller, 0.3 * count * frame_count)
        offset += count
    return 0


cdef inline Span get_reachable_tokens(const Transcript* transcript, Py_ssize_t first_frame,
                                      Py_ssize_t frame_count) noexcept nogil:
    """Return the tokens that a path can occupy just before or during these frames, rounded to whole vectors."""
    cdef Py_ssize_t remaining_frames = transcript.frame_count - first_frame
    cdef Py_ssize_t begin = transcript.token_count - transcript.is_last_optional - remaining_frames - 1
    cdef Py_ssize_t end = first_frame + frame_count + transcript.is_first_optional
    return Span(max(begin, 0) // WIDTH * WIDTH, round_up(min(end, transcript.token_count + 1), WIDTH))


cdef Py_ssize_t select_last_state(const Transcript* transcript, const double* tokens, const double* blanks,
                                  double* score) noexcept nogil:
    """Return the best state to end in, and write its score. Ties go to a blank, then to skipping an optional token."""
    cdef Py_ssize_t count, state = 0, states_per_token = 1 + transcript.has_blank
    score[0] = -INFINITY
    for count in range(transcript.token_count, transcript.token_count - transcript.is_last_optional - 1, -1):
        if count > 0 and tokens[count - 1] >= score[0]:
            score[0] = tokens[count - 1]
            state = states_per_token * count - 1
        if transcript.has_blank and blanks[count] >= score[0]:
            score[0] = blanks[count]
            state = 2 * count
    return state


cdef double align_transcript(Transcript* transcript, Arena* arena, InterruptPoller* poller,
                             Py_ssize_t* states) except? 1 nogil:
    cdef Py_ssize_t k, segment, first, frame_count, state, padded_count = round_up(transcript.token_count + 1, WIDTH)
    cdef Py_ssize_t states_per_token = 1 + transcript.has_blank
    # Short segments are fastest. Longer ones need fewer checkpoints, until their backpointers outweigh that saving.
    cdef double cell_count = <double>states_per_token * padded_count * transcript.frame_count
    cdef double min_memory_height = min(8 * cell_count / TARGET_CHECKPOINT_BYTES, cbrt(cell_count / 2))
    cdef Py_ssize_t height = round_up(<Py_ssize_t>max(16.0, sqrt(2.0 * padded_count), min_memory_height), FRAME_GROUP)
    cdef Py_ssize_t segment_count = (transcript.frame_count + height - 1) // height
    cdef Py_ssize_t max_width = min(height + 3 * WIDTH, padded_count)
    cdef double* checkpoints = allocate_doubles(arena, segment_count * states_per_token * padded_count)
    cdef double* accumulated = allocate_filled(arena, 2 * padded_count, -INFINITY)  # of the tokens, then of the blanks
    cdef double* saved
    cdef Span span
    transcript.scores = allocate_doubles(arena, 0 if transcript.is_in_order else height * transcript.used_count)
    transcript.boundary = allocate_doubles(arena, height)
    transcript.tile = allocate_filled(arena, (2 * FRAME_GROUP + 2) * TOKENS_PER_TILE + 2 * WIDTH, 0)
    cdef Py_ssize_t first_byte = get_byte_offset(4 if PY_BIG_ENDIAN and transcript.has_blank else 0)
    cdef Move moves[3]
    for k in range(3):
        moves[k] = Move(1, k, 1, NULL, 0, NULL)
    cdef Pair path = make_pair(NULL, transcript.frame_count, NULL, 0, False)
    cdef Backpointers backpointers = Backpointers(<uint8_t*>allocate_doubles(arena, height * max_width),
                                                  allocate_indices(arena, height), 8 // states_per_token, &moves[0], 0,
                                                  0)
    allocate_paths(&path, 1, arena)
    accumulated[padded_count] = 0
    if transcript.is_first_optional:  # as if it had been emitted before the first frame
        accumulated[0] = 0
    for segment in range(segment_count):
        first = segment * height
        saved = checkpoints + segment * states_per_token * padded_count
        frame_count = min(height, transcript.frame_count - first)
        span = get_reachable_tokens(transcript, first, frame_count)
        for k in range(states_per_token):
            copy_doubles(saved + k * padded_count + span.begin, accumulated + k * padded_count + span.begin,
                         span.end - span.begin)
        fill_segment(transcript, poller, accumulated + span.begin, accumulated + padded_count + span.begin, span, first,
                     frame_count, NULL)
    cdef double score = 0
    state = select_last_state(transcript, accumulated, accumulated + padded_count, &score)
    if score == -INFINITY:
        return score
    for segment in range(segment_count - 1, -1, -1):
        backpointers.first_row = segment * height
        saved = checkpoints + segment * states_per_token * padded_count
        frame_count = min(height, transcript.frame_count - backpointers.first_row)
        span = get_reachable_tokens(transcript, backpointers.first_row, frame_count)
        span.begin = max(span.begin, (state // states_per_token - frame_count - 1) // WIDTH * WIDTH)
        span.end = round_up(state // states_per_token + 1, WIDTH)
        fill_segment(transcript, poller, saved + span.begin, saved + (states_per_token - 1) * padded_count + span.begin,
                     span, backpointers.first_row, frame_count, <double*>backpointers.codes)
        for k in range(frame_count):
            backpointers.origins[k] = 8 * (k * (span.end - span.begin) - span.begin) + first_byte
        state = trace_back(&path, &backpointers, Cell(backpointers.first_row + frame_count - 1, state), False).j
    for k in range(transcript.frame_count):
        states[k] = path.path[2 * k + 1]
    return score


cdef inline void write_frame_maxima(WritePointer out, const floating* values, Py_ssize_t frame_count,
                                    Py_ssize_t class_count) noexcept nogil:
    cdef floating maxima[LANES]
    cdef floating nans[LANES]
    cdef floating value, maximum
    cdef Py_ssize_t t, group, k, first
    for t in range(frame_count):
        maximum = values[t * class_count]
        if class_count < LANES:
            for k in range(1, class_count):
                value = values[t * class_count + k]
                maximum = value if value > maximum or value != value else maximum
            out[t] = maximum
            continue
        for k in range(LANES):
            maxima[k] = maximum
            nans[k] = 0
        for group in range((class_count + LANES - 1) // LANES):
            vectorize_inner_loop()
            first = t * class_count + min(group * LANES, class_count - LANES)  # the last group may overlap
            for k in range(LANES):
                value = values[first + k]
                maxima[k] = value if value > maxima[k] else maxima[k]
                nans[k] = value if value != value else nans[k]
        for k in range(LANES // 2):
            maxima[k] = max(maxima[k], maxima[k + LANES // 2])
            nans[k] += nans[k + LANES // 2]
        for k in range(LANES // 4):
            maxima[k] = max(maxima[k], maxima[k + LANES // 4])
            nans[k] += nans[k + LANES // 4]
        out[t] = max(maxima[0], maxima[1], maxima[2], maxima[3]) + ((nans[0] + nans[1]) + (nans[2] + nans[3]))


def compute_frame_maxima(cnp.ndarray log_probs not None):
    """Return the maximum of each row of a contiguous float32 or float64 matrix, or NaN if the row has one."""
    cdef cnp.npy_intp frame_count = log_probs.shape[0], class_count = log_probs.shape[1]
    cdef cnp.ndarray maxima = cnp.PyArray_EMPTY(1, &frame_count, cnp.NPY_DOUBLE, 0)
    cdef double* out = <double*>cnp.PyArray_DATA(maxima)
    cdef const void* values = cnp.PyArray_DATA(log_probs)
    cdef bint is_float32 = cnp.PyArray_TYPE(log_probs) == cnp.NPY_FLOAT
    with nogil:
        if is_float32:
            write_frame_maxima(out, <const float*>values, frame_count, class_count)
        else:
            write_frame_maxima(out, <const double*>values, frame_count, class_count)
    return maxima


def compute_forced_alignment(log_probs, const Py_ssize_t[::1] targets, Py_ssize_t blank,
                             const double[::1] wildcard_scores=None, bint is_first_optional=False,
                             bint is_last_optional=False):
    """Return the best score, or -inf, and each frame's state: 2k + 1 for token k and 2k for the blank before it.

    A negative `blank` disables blanks, and token k is then state k. `log_probs` is contiguous float32 or float64.
    A target equal to the class count is scored by `wildcard_scores`. An optional token may take no frames; it must
    differ from its neighbor, and a single token may be optional at only one end.
    """
    cdef const unsigned char[:, ::1] raw = log_probs.view(np.uint8)
    cdef Py_ssize_t k
    cdef Py_ssize_t frame_count = log_probs.shape[0]
    cdef Py_ssize_t class_count = log_probs.shape[1]
    cdef Py_ssize_t token_count = targets.shape[0]
    states = np.zeros(frame_count, np.intp)
    cdef Py_ssize_t[::1] path = states
    cdef Transcript transcript
    cdef Arena arena = Arena(NULL)
    cdef InterruptPoller poller = InterruptPoller(0, 0, <PyObject*>None)
    cdef Py_ssize_t* used_classes
    cdef Py_ssize_t* class_indices
    cdef double score
    if token_count - is_first_optional - is_last_optional > frame_count or (token_count == 0 and blank < 0):
        return -INFINITY, states
    transcript.log_probs = <const char*>&raw[0, 0]
    transcript.is_float32 = log_probs.itemsize == 4
    transcript.has_blank = blank >= 0
    transcript.frame_count = frame_count
    transcript.class_count = class_count
    transcript.token_count = token_count
    transcript.used_count = 0
    transcript.is_in_order = blank < 0 and wildcard_scores is None
    transcript.uses_all_classes = class_count <= 2 * min(token_count, MAX_DENSE_CLASSES)
    transcript.wildcard_scores = NULL
    if wildcard_scores is not None:
        transcript.wildcard_scores = &wildcard_scores[0]
    transcript.is_first_optional = is_first_optional
    transcript.is_last_optional = is_last_optional
    try:
        with nogil:
            transcript.used_classes = used_classes = allocate_indices(&arena, class_count + 2)
            class_indices = allocate_indices(&arena, class_count + 1)
            transcript.score_indices = allocate_indices(&arena, token_count + WIDTH)
            transcript.barriers = allocate_filled(&arena, token_count + WIDTH, 0)
            memset(class_indices, -1, (class_count + 1) * sizeof(Py_ssize_t))
            memset(transcript.score_indices, 0, (token_count + WIDTH) * sizeof(Py_ssize_t))
            if transcript.uses_all_classes:
                for k in range(class_count):
                    class_indices[k] = k
                    used_classes[k] = k
                    transcript.used_count = k + 1
            for k in range(token_count):
                transcript.is_in_order &= targets[k] == k
                if class_indices[targets[k]] < 0:
                    class_indices[targets[k]] = transcript.used_count
                    used_classes[transcript.used_count] = targets[k]
                    transcript.used_count += 1
                transcript.score_indices[k] = class_indices[targets[k]]
                transcript.barriers[k] = -INFINITY if k > 0 and targets[k] == targets[k - 1] else 0
            used_classes[transcript.used_count] = max(blank, 0)
            transcript.used_count += 1
            score = align_transcript(&transcript, &arena, &poller, &path[0])
    finally:
        release_arena(&arena)
    return score, states
