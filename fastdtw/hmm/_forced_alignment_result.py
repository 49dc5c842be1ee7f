"""The result of forced alignment, and the confidence of its tokens and words."""

from typing import NamedTuple

import numpy as np

from fastdtw._inputs.scalars import check_integer
from fastdtw._public import public
from fastdtw._typing import FloatArray, IndexArray


@public("fastdtw.hmm")
class WordAlignment(NamedTuple):
    """The frames and the confidence of each word of a transcript.

    Attributes
    ----------
    spans : ndarray of shape (words, 2)
        Each word's first frame, and the frame after its last.
    scores : ndarray of shape (words,)
        Each word's confidence, from 0 to 1.

    See Also
    --------
    ForcedAlignment.merge_words : Returns this.
    """

    spans: IndexArray
    scores: FloatArray


class _AlignmentFields(NamedTuple):
    score: float
    labels: IndexArray
    spans: IndexArray


@public("fastdtw.hmm")
class ForcedAlignment(_AlignmentFields):
    """The frames that each token of a transcript occupies. It unpacks as ``(score, labels, spans)``.

    Attributes
    ----------
    score : float
        The sum of the log-probabilities of `labels`. A frame that an open end or a wildcard absorbs adds its maximum
        minus 1.
    labels : ndarray of shape (frames,)
        The value of each frame's token in `targets`, or the blank. The frames of an open end have the blank, or -1 if
        there is none.
    spans : ndarray of shape (tokens, 2)
        Each token's first frame, and the frame after its last.
    token_scores : ndarray of shape (tokens,)
        Each token's confidence, from 0 to 1: the geometric mean, over its frames, of its probability divided by that
        of the most likely class. Logits give the same scores as log-probabilities. A wildcard scores 1.

    See Also
    --------
    forced_align : Returns this.
    """

    # Per frame, the log of the label's probability relative to the most likely class; 0 if the frame is absorbed.
    # It is an attribute and not a field, so that the tuple has three items.
    _log_ratios: FloatArray | None = None

    @property
    def token_scores(self) -> FloatArray:
        starts, stops = self.spans.T
        return np.exp(self._sum_log_ratios(starts, stops) / (stops - starts))

    def merge_words(self, separator: int) -> WordAlignment:
        """Group the tokens between separators into words, as `str.split` does.

        A word's score extends `token_scores` to the blank frames between the separators around it: the log ratios of
        all those frames are summed, and divided by the frame count of the word's tokens. So the score is low if the
        word is not spoken, and also if those blank frames contain other speech. Silence does not change it.

        Parameters
        ----------
        separator : int
            The class index of the token between words, such as that of "|" in wav2vec2.

        Returns
        -------
        WordAlignment
            One entry per word. A wildcard between separators is a word.

        Examples
        --------
        >>> import numpy as np
        >>> from fastdtw.hmm import forced_align
        >>> log_probs = np.log(0.01 + 0.96 * np.eye(4)[[1, 0, 2, 3, 0, 0]])
        >>> words = forced_align(log_probs, [1, 2, 3, 1]).merge_words(3)  # the second word is not spoken
        >>> words.spans[0].tolist(), words.scores.round(2).tolist()
        ([0, 3], [1.0, 0.01])
        """
        separator = check_integer(separator, "separator")
        starts, stops = self.spans.T
        word_mask = np.concatenate([[False], self.labels[starts] != separator, [False]])
        first_tokens, stop_tokens = np.flatnonzero(np.diff(word_mask)).reshape(-1, 2).T
        frame_counts = np.append(0, (stops - starts).cumsum())
        log_ratio_sums = self._sum_log_ratios(
            np.append(0, stops)[first_tokens], np.append(starts, len(self.labels))[stop_tokens]
        )
        return WordAlignment(
            np.column_stack([starts[first_tokens], stops[stop_tokens - 1]]),
            np.exp(log_ratio_sums / (frame_counts[stop_tokens] - frame_counts[first_tokens])),
        )

    def _sum_log_ratios(self, starts: IndexArray, stops: IndexArray) -> FloatArray:
        """Sum each nonempty range of frames separately, so that a huge term does not round the others."""
        if self._log_ratios is None:
            raise ValueError(
                "this ForcedAlignment records no frame scores, as in a pickle of version 1; call forced_align again"
            )
        boundaries = np.column_stack([starts, stops]).ravel()
        return np.add.reduceat(np.append(self._log_ratios, 0), boundaries)[::2]


def create_forced_alignment(
    score: float, labels: IndexArray, spans: IndexArray, log_ratios: FloatArray
) -> ForcedAlignment:
    """Create a result that can compute its confidence scores."""
    alignment = ForcedAlignment(score, labels, spans)
    alignment._log_ratios = log_ratios
    return alignment
