"""Forced alignment of a transcript with the frames of a CTC model's output."""

from typing import Any

import numpy as np

from fastdtw._engine import transcripts
from fastdtw._inputs.series import to_finite_array
from fastdtw._kernels import warp
from fastdtw._public import public
from fastdtw._typing import FloatArray, IndexArray, SeriesLike
from fastdtw.hmm._forced_alignment_result import ForcedAlignment, create_forced_alignment
from fastdtw.hmm._validation import MAX_LOG_SCORE, check_log_score_range, validate_log_scores

_PADDING_HINT = "remove it, as in targets[:length]"


@public("fastdtw.hmm")
def forced_align(
    log_probs: SeriesLike,
    targets: SeriesLike,
    *,
    blank: int | None = 0,
    open_begin: bool = False,
    open_end: bool = False,
    wildcard: int | None = None,
) -> ForcedAlignment:
    """Find the best alignment of a CTC model's output with a transcript.

    Each token occupies one or more consecutive frames, in order. Blank frames may come before, between and after the
    tokens, and must separate two equal tokens. The result is exact, and accumulated in float64. Ties prefer staying in
    the same state, backtracking from the last frame.

    Open ends and wildcards absorb speech that the transcript omits. An absorbed frame scores its maximum minus 1.

    Parameters
    ----------
    log_probs : array-like of shape (frames, classes)
        Natural logarithms, as an array or a PyTorch tensor. ``-inf`` forbids. Raw logits give the same path.
    targets : array-like of shape (tokens,)
        The class index of each token of the transcript, without padding.
    blank : int or None, default=0
        The class index of the blank. With None, every frame belongs to a token. That is the monotonic alignment search
        of speech synthesis, for which `targets` is usually ``range(classes)``.
    open_begin, open_end : bool, default=False
        Whether any speech may come before the first token, or after the last.
    wildcard : int, optional
        The value in `targets` that matches one or more frames of any speech. It need not be a class: -1 is usual.

    Returns
    -------
    ForcedAlignment

    Raises
    ------
    ValueError
        If the transcript needs more frames than there are, or every path has a frame that scores ``-inf``.

    See Also
    --------
    viterbi : The best path through an arbitrary state graph.

    References
    ----------
    A. Graves, S. Fernandez, F. Gomez and J. Schmidhuber (2006). Connectionist temporal classification: labelling
    unsegmented sequence data with recurrent neural networks. ICML, 369-376.

    Examples
    --------
    >>> import numpy as np
    >>> from fastdtw.hmm import forced_align
    >>> frame_classes = [0, 1, 1, 0, 2, 0]
    >>> log_probs = np.log(0.01 + 0.97 * np.eye(3)[frame_classes])
    >>> alignment = forced_align(log_probs, [1, 2])
    >>> alignment.labels.tolist(), alignment.spans.tolist()
    ([0, 1, 1, 0, 2, 0], [[1, 3], [4, 5]])
    >>> forced_align(log_probs, [-1, 2], wildcard=-1).labels.tolist()
    [0, -1, -1, 0, 2, 0]
    """
    scores, maxima = _read_log_probs(log_probs)
    frame_count, class_count = scores.shape
    blank = transcripts.validate_blank(blank, class_count)
    if wildcard is not None:
        wildcard = transcripts.validate_wildcard(wildcard, blank)
    tokens = _read_targets(targets, class_count, blank, wildcard)
    transcripts.check_transcript_length(tokens, frame_count, blank)

    if open_begin or open_end or wildcard is not None:
        return _align_with_wildcards(scores, maxima, tokens, blank, wildcard, bool(open_begin), bool(open_end))
    score, labels, spans = _compute_best_path(scores, tokens, blank)
    return create_forced_alignment(score, labels, spans, _compute_log_ratios(scores, maxima, labels))


def _align_with_wildcards(
    scores: np.ndarray,
    maxima: FloatArray,
    tokens: IndexArray,
    blank: int | None,
    wildcard: int | None,
    open_begin: bool,
    open_end: bool,
) -> ForcedAlignment:
    """Align a transcript in which the class count marks a wildcard. An open end is one more wildcard, but optional."""
    extra_class = scores.shape[1]
    token_count = len(tokens)
    # An open end is redundant next to another wildcard.
    has_prefix = open_begin and (token_count == 0 or tokens.item(0) != extra_class)
    has_suffix = open_end and (tokens.item(-1) != extra_class if token_count else not has_prefix)
    extended = np.empty(has_prefix + token_count + has_suffix, np.intp)
    extended.fill(extra_class)
    transcript_slice = slice(int(has_prefix), has_prefix + token_count)
    extended[transcript_slice] = tokens
    score, labels, spans = _compute_best_path(
        scores, extended, blank, maxima - transcripts.WILDCARD_PENALTY, has_prefix, has_suffix
    )
    log_ratios = _compute_log_ratios(scores, maxima, labels)
    open_end_label = -1 if blank is None else blank
    for index in (extended == extra_class).nonzero()[0].tolist():
        frames = slice(spans.item(index, 0), spans.item(index, 1))
        is_open_end = not 0 <= index - has_prefix < token_count
        labels[frames] = open_end_label if is_open_end or wildcard is None else wildcard
        log_ratios[frames] = 0
    return create_forced_alignment(score, labels, spans[transcript_slice], log_ratios)


def _compute_best_path(
    scores: np.ndarray, tokens: IndexArray, blank: int | None, *wildcard_arguments: Any
) -> tuple[float, IndexArray, IndexArray]:
    """Return the score, the labels and the spans."""
    score, states = warp.compute_forced_alignment(scores, tokens, -1 if blank is None else blank, *wildcard_arguments)
    if score == -np.inf:
        raise ValueError("the transcript is impossible: every alignment includes a -inf in log_probs")
    return score, *transcripts.decode_states(states, tokens, blank)


def _compute_log_ratios(scores: np.ndarray, maxima: FloatArray, labels: IndexArray) -> FloatArray:
    """Subtract each frame's maximum from its label's score. The result is arbitrary where the label is a wildcard."""
    return scores.take(np.arange(0, scores.size, scores.shape[1]) + labels, mode="clip") - maxima


def _read_log_probs(values: Any) -> tuple[np.ndarray, FloatArray]:
    """Return a contiguous (frames, classes) matrix and its row maxima. float32 is kept, as the matrix may be large."""
    if hasattr(values, "detach"):  # a tensor, possibly of a dtype that NumPy lacks
        values = values.detach().cpu()
        values = (values.float() if values.element_size() < 4 else values).numpy()
    is_float_array = isinstance(values, np.ndarray) and values.dtype in (np.float32, np.float64)
    if is_float_array and values.size and not hasattr(values, "mask"):
        is_contiguous = values.flags.c_contiguous and values.flags.aligned
        scores = np.asarray(values) if is_contiguous else np.array(values, order="C")
    else:
        scores = validate_log_scores(values, "log_probs")
    if scores.ndim == 3 and len(scores) == 1:
        scores = scores[0]
    if scores.ndim != 2:
        raise ValueError(
            f"log_probs must have shape (frames, classes), got {scores.shape}; align one recording at a time"
        )
    maxima = warp.compute_frame_maxima(scores)
    if not maxima.item(maxima.argmax()) <= MAX_LOG_SCORE:  # argmax selects a NaN, and is faster than max
        check_log_score_range(scores, "log_probs")
    transcripts.check_not_probabilities(scores)
    return scores, maxima


def _read_targets(targets: Any, class_count: int, blank: int | None, wildcard: int | None) -> IndexArray:
    """Return a copy of the transcript as a vector of classes, with `class_count` for each wildcard."""
    if isinstance(targets, str):
        raise TypeError("targets must contain class indices, not a string; look up each token in the vocabulary")
    tokens = np.asarray(targets.cpu() if hasattr(targets, "detach") else targets)
    if tokens.dtype.kind not in "iu" or hasattr(targets, "mask"):
        tokens = to_finite_array(targets, "targets")
    if tokens.ndim == 2 and len(tokens) == 1:
        tokens = tokens[0]
    if tokens.ndim != 1 or (len(tokens) == 0 and blank is None):
        raise ValueError(
            f"targets must have shape (tokens,), with at least one token if blank=None; got {tokens.shape}"
        )
    if wildcard is None:
        transcripts.check_tokens(tokens, class_count, blank, _PADDING_HINT)
        return tokens.astype(np.intp)
    wildcard_mask = tokens == wildcard
    classes = tokens.copy()
    classes[wildcard_mask] = blank == 0  # any valid class
    transcripts.check_tokens(classes, class_count, blank, _PADDING_HINT)
    classes = classes.astype(np.intp, copy=False)
    classes[wildcard_mask] = class_count
    return classes
