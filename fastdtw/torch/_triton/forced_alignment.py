"""Forced alignment of a padded batch, with the states and the tie order of the CPU kernel.

One program aligns one utterance. Each lane holds a token and, for CTC, the blank before it.
"""

import torch
import triton
import triton.language as tl

from fastdtw.torch._triton.common import (
    INFINITY,
    choose_launch_options,
    get_boundary,
    launch_on_input_device,
    load_length,
    shift_lanes,
)


@triton.jit
def advance_kernel(
    log_probs: tl.tensor,
    wildcard_scores: tl.tensor,
    targets: tl.tensor,
    input_lengths: tl.tensor,
    target_lengths: tl.tensor,
    is_first_optional: tl.tensor,
    boundaries: tl.tensor,
    moves: tl.tensor,
    last_scores: tl.tensor,
    max_frame_count: tl.tensor,
    class_count: tl.tensor,
    max_token_count: tl.tensor,
    blank: tl.tensor,
    HAS_BLANK: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Write the last frame's scores, as [token][blank, token], and how many states back each state's predecessor is.

    A move holds the blank's step in its low two bits, and the token's in the next two.
    """
    item = tl.program_id(0).to(tl.int64)
    frame_count = load_length(input_lengths, item, 1, max_frame_count)
    token_count = load_length(target_lengths, item, 0, max_token_count)
    lane = tl.arange(0, BLOCK)
    log_probs += item * max_frame_count * class_count
    wildcard_scores += item * max_frame_count
    targets += item * max_token_count
    boundaries += item * 2 * max_frame_count
    moves += item * max_frame_count * (max_token_count + 1)
    last_scores += item * (max_token_count + 1) * 2
    skips_first = tl.load(is_first_optional + item) != 0
    for block in range(tl.cdiv(token_count + 1, BLOCK)):
        index = block * BLOCK + lane
        is_used = index <= token_count
        label = tl.load(targets + index, index < token_count, other=0)
        is_repeat = label == tl.load(targets + index - 1, (index > 0) & is_used, other=-1)
        # Each lane walks down its own column of scores, or along the wildcard's.
        is_wildcard = label >= class_count
        scores = tl.where(is_wildcard, wildcard_scores + 0 * label, log_probs + tl.maximum(label, 0))
        score_stride = tl.where(is_wildcard, 1, class_count).to(tl.int64)
        block_before = get_boundary(boundaries, tl.cast(block + 1, tl.int32), max_frame_count)
        last_lane = get_boundary(boundaries, tl.cast(block, tl.int32), max_frame_count) + 0 * lane
        impossible = tl.full([BLOCK], -INFINITY, tl.float64)
        token = tl.where((index == 0) & skips_first, 0.0, impossible)
        preceding_blank = tl.where(index == 0, 0.0, impossible)
        # Memory is read one frame ahead, which keeps its latency off the dependency chain.
        token_score = tl.load(scores)
        blank_score = tl.load(log_probs + blank)
        before = tl.load(block_before, block > 0, other=-INFINITY)
        if not HAS_BLANK:
            before = tl.where(block == 0, 0.0, before)
        for frame in range(frame_count):
            next_frame = tl.minimum(frame + 1, frame_count - 1).to(tl.int64)
            next_token_score = tl.load(scores + next_frame * score_stride)
            next_blank_score = tl.load(log_probs + next_frame * class_count + blank)
            next_before = tl.load(block_before + next_frame, block > 0, other=-INFINITY)
            tl.store(last_lane + frame, token, lane == BLOCK - 1)
            previous = shift_lanes(token, before, BLOCK)
            if HAS_BLANK:
                skips_blank = ~is_repeat & (previous > preceding_blank)
                entering = tl.where(skips_blank, previous, preceding_blank)
                move = tl.where(entering > token, tl.where(skips_blank, 8, 4), 0) + (previous > preceding_blank)
                preceding_blank = tl.maximum(previous, preceding_blank) + blank_score
            else:
                entering = previous
                move = tl.where(entering > token, 4, 0)
            tl.store(moves + tl.cast(frame, tl.int64) * (max_token_count + 1) + index, move.to(tl.int8), is_used)
            token = tl.maximum(entering, token) + token_score
            token_score = next_token_score
            blank_score = next_blank_score
            before = next_before
        tl.store(last_scores + 2 * index, preceding_blank, is_used)
        tl.store(last_scores + 2 * index + 1, token, is_used)
        tl.debug_barrier()  # other threads read `last_lane` in the next block


@triton.jit
def trace_kernel(
    moves: tl.tensor,
    last_scores: tl.tensor,
    input_lengths: tl.tensor,
    target_lengths: tl.tensor,
    is_last_optional: tl.tensor,
    scores: tl.tensor,
    states: tl.tensor,
    max_frame_count: tl.tensor,
    max_token_count: tl.tensor,
    HAS_BLANK: tl.constexpr,
) -> None:
    """Write each utterance's best score and, if that is finite, the state of each frame."""
    item = tl.program_id(0).to(tl.int64)
    frame_count = load_length(input_lengths, item, 1, max_frame_count)
    token_count = load_length(target_lengths, item, 0, max_token_count)
    moves += item * max_frame_count * (max_token_count + 1)
    last_scores += item * (max_token_count + 1) * 2
    skips_last = tl.load(is_last_optional + item) != 0
    score = tl.full([], -INFINITY, tl.float64)
    state = token_count * 0
    for skipped_count in tl.static_range(2):
        count = token_count - skipped_count
        is_allowed = (count == token_count) | skips_last
        candidate = tl.load(last_scores + 2 * count - 1, is_allowed & (count > 0), other=-INFINITY)
        state = tl.where(is_allowed & (candidate >= score), (2 if HAS_BLANK else 1) * count - 1, state)
        score = tl.maximum(candidate, score)
        if HAS_BLANK:
            candidate = tl.load(last_scores + 2 * count, is_allowed & (count >= 0), other=-INFINITY)
            state = tl.where(is_allowed & (candidate >= score), 2 * count, state)
            score = tl.maximum(candidate, score)
    tl.store(scores + item, score)
    for frames_done in range(tl.where(score > -INFINITY, frame_count, 0)):
        frame = (frame_count - 1 - frames_done).to(tl.int64)
        state = tl.maximum(state, 0)  # NaN scores could otherwise lead out of bounds
        tl.store(states + item * max_frame_count + frame, state)
        move = tl.load(moves + frame * (max_token_count + 1) + (state // 2 if HAS_BLANK else state)).to(tl.int32)
        state -= (move >> (2 * (state % 2) if HAS_BLANK else 2)) & 3


@launch_on_input_device
def compute_forced_states(
    log_probs: torch.Tensor,
    targets: torch.Tensor,
    input_lengths: torch.Tensor,
    target_lengths: torch.Tensor,
    blank: int,
    wildcard_scores: torch.Tensor | None,
    is_first_optional: torch.Tensor,
    is_last_optional: torch.Tensor,
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return float64 scores and int64 (batch, frames) states, like the CPU's `compute_forced_alignment` per utterance.

    `log_probs` is a nonempty (batch, frames, classes) tensor, and `wildcard_scores` is (batch, frames). The two flags
    are boolean, with shape (batch,). States are -1 in the padding, and for an utterance whose score is -inf. The result
    is undefined for an utterance with NaN.
    """
    batch_size, frame_count, class_count = log_probs.shape
    token_count = targets.shape[1]
    log_probs = log_probs.contiguous()
    lengths = input_lengths.contiguous(), target_lengths.contiguous()
    scores = log_probs.new_empty(batch_size, dtype=torch.float64)
    last_scores = scores.new_empty(batch_size, token_count + 1, 2)
    moves = log_probs.new_empty(batch_size, frame_count, token_count + 1, dtype=torch.int8)
    states = log_probs.new_full((batch_size, frame_count), -1, dtype=torch.int64)
    advance_kernel[(batch_size,)](
        log_probs,
        log_probs if wildcard_scores is None else wildcard_scores.to(log_probs.dtype).contiguous(),
        targets.long().contiguous(),
        *lengths,
        is_first_optional.to(torch.int8).contiguous(),
        scores.new_empty(batch_size, 2, frame_count),
        moves,
        last_scores,
        frame_count,
        class_count,
        token_count,
        max(blank, 0),
        HAS_BLANK=blank >= 0,
        **choose_launch_options(token_count + 1),
    )
    trace_kernel[(batch_size,)](
        moves,
        last_scores,
        *lengths,
        is_last_optional.to(torch.int8).contiguous(),
        scores,
        states,
        frame_count,
        token_count,
        HAS_BLANK=blank >= 0,
        num_warps=1,
    )
    return scores, states
