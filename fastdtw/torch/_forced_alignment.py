"""Forced alignment of a padded batch of transcripts."""

import numpy as np
import torch
from torch import Tensor

from fastdtw import hmm
from fastdtw._engine import transcripts
from fastdtw._public import public
from fastdtw._runtime import cost_model
from fastdtw._runtime.scheduling import Callback
from fastdtw.torch import _backends, _cpu_backend
from fastdtw.torch._operators import register_batching
from fastdtw.torch._validation import (
    IntegersLike,
    Lengths,
    LengthsLike,
    check_tensor,
    convert_integers,
    convert_lengths,
    fill_invalid,
    get_result_dtype,
    validate_lengths,
)


@public("fastdtw.torch")
def forced_align(
    log_probs: Tensor,
    targets: IntegersLike,
    input_lengths: LengthsLike = None,
    target_lengths: LengthsLike = None,
    *,
    blank: int | None = 0,
    open_begin: bool = False,
    open_end: bool = False,
    wildcard: int | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Find the best alignment of each utterance of a CTC model's output with its transcript.

    Each result is that of `fastdtw.hmm.forced_align`, including its tie order, and has no gradient. A transcript that
    has no alignment raises ValueError on the CPU. On a GPU, its score is ``-inf``, and its labels and spans are -1.

    Parameters
    ----------
    log_probs : Tensor of shape (batch, frames, classes)
        Natural logarithms. ``-inf`` forbids. Raw logits give the same path.
    targets : integers of shape (batch, tokens)
        The class index of each token.
    input_lengths, target_lengths : integers of shape (batch,), optional
        The unpadded frame and token counts. Padding may hold any value.
    blank : int or None, default=0
        The class index of the blank. With None, every frame belongs to a token, as in monotonic alignment search.
    open_begin, open_end : bool, default=False
        Whether any speech may come before the first token, or after the last.
    wildcard : int, optional
        The value in `targets` that matches one or more frames of any speech.

    Returns
    -------
    scores : Tensor of shape (batch,)
        The sum of the log-probabilities along each alignment, in at least float32.
    labels : int64 Tensor of shape (batch, frames)
        The class of each frame, and -1 in the padding.
    spans : int64 Tensor of shape (batch, tokens, 2)
        Each token's first frame and the frame after its last, and -1 in the padding.

    See Also
    --------
    fastdtw.hmm.forced_align : One utterance, with token and word scores.

    Examples
    --------
    >>> import torch
    >>> from fastdtw.torch import forced_align
    >>> log_probs = torch.log(0.1 + 0.7 * torch.eye(3)[torch.tensor([[0, 1, 1, 2], [2, 0, 0, 0]])])
    >>> scores, labels, spans = forced_align(log_probs, [[1, 2], [2, -100]], [4, 2], [2, 1])
    >>> labels.tolist(), spans.tolist()
    ([[0, 1, 1, 2], [2, 0, -1, -1]], [[[1, 3], [3, 4]], [[0, 1], [-1, -1]]])
    """
    check_tensor(log_probs, "log_probs", "(batch, frames, classes)", (3,))
    batch = _backends.move_to_backend(log_probs.detach())
    tokens = convert_integers(targets, batch)
    if tokens.ndim != 2 or tokens.shape[0] != batch.shape[0] or tokens.dtype == torch.bool or tokens.is_complex():
        raise ValueError(
            f"targets must be integers of shape (batch, tokens), got {tokens.dtype} of shape {tuple(tokens.shape)}; "
            f"log_probs is (batch, frames, classes), with shape {tuple(batch.shape)}"
        )
    blank = transcripts.validate_blank(blank, batch.shape[2])
    scores, labels, spans = _run_forced_align(
        batch,
        tokens,
        convert_lengths(input_lengths, batch, "input_lengths"),
        convert_lengths(target_lengths, batch, "target_lengths"),
        blank,
        bool(open_begin),
        bool(open_end),
        None if wildcard is None else transcripts.validate_wildcard(wildcard, blank),
    )
    return scores.to(log_probs.device), labels.to(log_probs.device), spans.to(log_probs.device)


@torch.library.custom_op("fastdtw::forced_align", mutates_args=())
def _run_forced_align(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Tensor | None,
    target_lengths: Tensor | None,
    blank: int | None,
    open_begin: bool,
    open_end: bool,
    wildcard: int | None,
) -> tuple[Tensor, Tensor, Tensor]:
    if not len(log_probs):
        return _allocate_outputs(log_probs, targets)
    min_token_count = int(blank is None)
    if targets.shape[1] < min_token_count:
        raise ValueError(f"targets must have at least one token if blank=None, got shape {tuple(targets.shape)}")
    log_probs = log_probs.to(get_result_dtype(log_probs))
    tokens = targets.to(log_probs.device, non_blocking=True)
    frame_counts = validate_lengths(input_lengths, log_probs, 1, "input_lengths")
    token_counts = validate_lengths(target_lengths, tokens, 1, "target_lengths", min_token_count)
    align_batch = _align_batch_with_triton if _backends.uses_triton(log_probs) else _align_batch_on_cpu
    return align_batch(log_probs, tokens, frame_counts, token_counts, blank, open_begin, open_end, wildcard)


def _align_batch_on_cpu(
    log_probs: Tensor,
    targets: Tensor,
    frame_counts: Lengths,
    token_counts: Lengths,
    blank: int | None,
    open_begin: bool,
    open_end: bool,
    wildcard: int | None,
) -> tuple[Tensor, Tensor, Tensor]:
    scores, labels, spans = (output.fill_(-1).numpy() for output in _allocate_outputs(log_probs, targets))
    matrices = log_probs.numpy(force=True)
    tokens = targets.numpy(force=True)
    lengths = list(zip(frame_counts.values.tolist(), token_counts.values.tolist(), strict=True))

    def align_utterance(index: int, callback: Callback) -> None:
        frame_count, token_count = lengths[index]
        transcript = tokens[index, :token_count]
        classes = transcript if wildcard is None else np.where(transcript == wildcard, int(blank == 0), transcript)
        transcripts.check_tokens(classes, matrices.shape[2], blank, "pass target_lengths")
        scores[index], labels[index, :frame_count], spans[index, :token_count] = hmm.forced_align(
            matrices[index, :frame_count],
            transcript,
            blank=blank,
            open_begin=open_begin,
            open_end=open_end,
            wildcard=wildcard,
        )

    estimated_ns = labels.size * tokens.shape[1] * cost_model.GENERAL_STEPS_CELL_NS
    _cpu_backend.run_items(align_utterance, len(lengths), estimated_ns)
    return torch.from_numpy(scores), torch.from_numpy(labels), torch.from_numpy(spans)


def _align_batch_with_triton(
    log_probs: Tensor,
    targets: Tensor,
    frame_counts: Lengths,
    token_counts: Lengths,
    blank: int | None,
    open_begin: bool,
    open_end: bool,
    wildcard: int | None,
) -> tuple[Tensor, Tensor, Tensor]:
    _, frame_count, class_count = log_probs.shape
    tokens = targets.long()
    is_token_padding = token_counts.find_padding(tokens.shape[1])
    is_wildcard = torch.zeros_like(is_token_padding) if wildcard is None else tokens == wildcard
    blank_index = -1 if blank is None else blank
    is_class = (tokens == targets) & (tokens >= 0) & (tokens < class_count) & (tokens != blank_index)
    maxima = log_probs.amax(2)
    validity_masks = (
        frame_counts.is_valid,
        token_counts.is_valid,
        (is_class | is_wildcard | is_token_padding).all(1),
        ((maxima < torch.inf) | frame_counts.find_padding(frame_count)).all(1),
    )

    # The kernel scores the class `class_count` as a wildcard. An open end is an optional wildcard.
    classes = torch.nn.functional.pad(
        tokens.masked_fill(is_wildcard | is_token_padding, class_count), (1, 1), value=class_count
    )
    is_empty = token_counts.values == 0
    has_prefix = torch.where(is_empty, open_begin or open_end, (classes[:, 1] != class_count) & open_begin)
    has_suffix = (classes.gather(1, token_counts.values[:, None])[:, 0] != class_count) & open_end
    scores, states = _backends.select_backend(log_probs).compute_forced_states(
        log_probs,
        torch.where(has_prefix[:, None], classes, classes.roll(-1, 1)),
        frame_counts.values,
        token_counts.values + has_prefix + has_suffix,
        blank_index,
        maxima.double() - transcripts.WILDCARD_PENALTY,
        has_prefix,
        has_suffix,
    )
    states = fill_invalid(states, -1, *validity_masks)
    labels, spans = _decode_states(states, tokens, is_token_padding, has_prefix, blank)
    return fill_invalid(scores.to(log_probs.dtype), torch.nan, *validity_masks), labels, spans


def _decode_states(
    states: Tensor, tokens: Tensor, is_token_padding: Tensor, has_prefix: Tensor, blank: int | None
) -> tuple[Tensor, Tensor]:
    """Convert the (batch, frames) states, which are -1 where there is no alignment, to labels and spans."""
    stride = 1 if blank is None else 2  # With blanks, token k is state 2 k + 1.
    filler = -1 if blank is None else blank
    token_indices = torch.arange(tokens.shape[1], device=tokens.device) + has_prefix[:, None]
    token_states = stride * token_indices + (stride - 1)
    state_labels = tokens.new_full((len(tokens), stride * (tokens.shape[1] + 3)), filler)
    state_labels.scatter_(1, token_states, tokens.masked_fill(is_token_padding, filler))
    is_unaligned = states < 0
    labels = state_labels.gather(1, states.clamp(min=0)).masked_fill_(is_unaligned, -1)
    sorted_states = states.masked_fill(is_unaligned, state_labels.shape[1])
    spans = torch.stack([torch.searchsorted(sorted_states, token_states, right=right) for right in (False, True)], 2)
    return labels, spans.masked_fill_((is_token_padding | is_unaligned[:, :1])[..., None], -1)


@_run_forced_align.register_fake
def _allocate_outputs(log_probs: Tensor, targets: Tensor, *options: object) -> tuple[Tensor, Tensor, Tensor]:
    return (
        log_probs.new_empty(log_probs.shape[0], dtype=get_result_dtype(log_probs)),
        log_probs.new_empty(log_probs.shape[:2], dtype=torch.int64),
        log_probs.new_empty(*targets.shape, 2, dtype=torch.int64),
    )


register_batching(_run_forced_align, batched_count=4)
