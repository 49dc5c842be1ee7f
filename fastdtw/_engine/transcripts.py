"""Validation of transcripts and decoding of their state paths, shared by single and batched forced alignment.

With a blank, token k is state 2k + 1 and the blank before it is state 2k. Without one, token k is state k.
"""

import numpy as np

from fastdtw._inputs.integers import check_integer_array, find_invalid_integer
from fastdtw._inputs.scalars import UNLIMITED, check_integer
from fastdtw._typing import IndexArray

# Per frame, in nats. Without it, a wildcard would tie with the tokens next to it and take their frames.
WILDCARD_PENALTY = 1.0
_SUM_TOLERANCE = 1e-2  # allows for a half-precision softmax


def validate_blank(blank: int | None, class_count: int) -> int | None:
    """Return `blank` as a class index, or None."""
    if blank is None:
        return None
    blank = check_integer(blank, "blank")
    if blank >= class_count:
        raise ValueError(f"blank must be one of the {class_count} classes of log_probs, or None, got {blank}")
    return blank


def validate_wildcard(wildcard: int, blank: int | None) -> int:
    """Return `wildcard` as an int, which need not be a class index."""
    if isinstance(wildcard, bool):
        raise TypeError(f"wildcard must be the integer that marks omitted speech in targets, got {wildcard}")
    value = check_integer(wildcard, "wildcard", minimum=-UNLIMITED)
    if value == blank:
        raise ValueError(f"wildcard must differ from blank={blank}; use a value that is not a class, such as -1")
    return value


def check_not_probabilities(scores: np.ndarray) -> None:
    """Raise ValueError if the rows are distributions. One-hot rows pass: as scores, they give the intended path."""
    if not 0 <= scores[0, 0] <= 1 or abs(scores[0].sum() - 1) > _SUM_TOLERANCE or scores.min() < 0:
        return
    if np.allclose(scores.sum(axis=1), 1, atol=_SUM_TOLERANCE) and scores.max(axis=1).min() < 1:
        raise ValueError("log_probs must contain logarithms, but its rows are probabilities; pass np.log of them")


def check_tokens(tokens: np.ndarray, class_count: int, blank: int | None, padding_hint: str) -> None:
    """Raise ValueError unless each token is a class other than `blank`. `padding_hint` says how to exclude padding."""
    index = find_invalid_integer(tokens, minimum=0, maximum=class_count - 1, exclude=blank)
    if index is None:
        return
    hint = f"log_probs has {class_count} classes, and blank={blank}"
    if tokens[index] < 0 or tokens[index] == blank or tokens[index] == class_count:
        hint += f"; if that value is padding, {padding_hint}"
    check_integer_array(tokens, "targets", minimum=0, maximum=class_count - 1, exclude=blank, hint=hint)


def check_transcript_length(tokens: IndexArray, frame_count: int, blank: int | None) -> None:
    """Raise ValueError if one transcript needs more than `frame_count` frames."""
    repeat_count = 0 if blank is None else int(np.count_nonzero(tokens[1:] == tokens[:-1]))
    if len(tokens) + repeat_count > frame_count:
        blanks = f", and a blank between each of {repeat_count} pairs of equal tokens" if repeat_count else ""
        raise ValueError(
            f"the transcript is too long: it needs {len(tokens) + repeat_count} frames, one for each of {len(tokens)} "
            f"tokens{blanks}, but log_probs has {frame_count}; check that targets belongs to this recording and has "
            "no padding, and that the frames of log_probs come before its classes"
        )


def decode_states(states: IndexArray, tokens: IndexArray, blank: int | None) -> tuple[IndexArray, IndexArray]:
    """Return the label of each frame and the (start, stop) frames of each token, given the state of each frame."""
    stride = 1 if blank is None else 2
    state_classes = np.empty(stride * len(tokens) + stride - 1, np.intp)
    state_classes.fill(blank or 0)
    state_classes[stride - 1 :: stride] = tokens
    boundaries = np.zeros(len(state_classes) + 1, np.intp)
    np.bincount(states, minlength=len(state_classes)).cumsum(out=boundaries[1:])
    spans = np.empty((len(tokens), 2), np.intp)
    spans[:, 0] = boundaries[stride - 1 : -1 : stride]
    spans[:, 1] = boundaries[stride::stride]
    return state_classes.take(states), spans
