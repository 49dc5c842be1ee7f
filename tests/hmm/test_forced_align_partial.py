"""Forced alignment of incomplete transcripts, and the confidence of tokens and words."""

import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

from fastdtw.hmm import ForcedAlignment, forced_align

ALPHABET = "_|abcdef"
SEPARATOR = 1


def encode_text(text):
    return [-1 if character == "*" else ALPHABET.index(character) for character in text]


def make_log_probs(frames):
    """Return confident model output with one character per frame, where "_" is the blank."""
    return np.log(0.001 + 0.992 * np.eye(len(ALPHABET))[encode_text(frames)])


def align_with_extra_class(log_probs, targets, blank, open_begin, open_end):
    """Return the best result over an explicit extra class, with and without each open end."""
    extra_class = log_probs.shape[1]
    extended = np.column_stack([log_probs, log_probs.max(axis=1) - 1])
    tokens = [extra_class if token == -1 else token for token in targets]
    results = []
    for prefix_count in range(1 + open_begin):
        for suffix_count in range(1 + open_end):
            padded = [extra_class] * prefix_count + tokens + [extra_class] * suffix_count
            result = forced_align(extended, padded, blank=blank)
            results.append((result.score, result.spans[prefix_count : prefix_count + len(tokens)].tolist()))
    return max(results)


@pytest.mark.parametrize("blank", [0, 3, None])
@pytest.mark.parametrize("open_begin", [False, True])
@pytest.mark.parametrize("open_end", [False, True])
def test_forced_align_wildcards_match_explicit_extra_class(blank, open_begin, open_end):
    rng = np.random.default_rng(0)
    for _ in range(40):
        log_probs = np.log(rng.dirichlet(np.full(4, 0.3), rng.integers(14, 60)))
        targets = rng.choice([1, 2, -1], rng.integers(blank is None, 6)).tolist()
        if blank is None:  # Without a blank, the boundary between equal tokens is arbitrary.
            targets = [token for index, token in enumerate(targets) if targets[index - 1 : index] != [token]]
        result = forced_align(log_probs, targets, blank=blank, open_begin=open_begin, open_end=open_end, wildcard=-1)
        is_begin_open = open_begin and targets[:1] != [-1]
        is_end_open = open_end and targets[-1:] != [-1] and not (is_begin_open and not targets)
        score, spans = align_with_extra_class(log_probs, targets, blank, is_begin_open, is_end_open)
        assert result.score == pytest.approx(score)
        assert result.spans.tolist() == spans
        expected_labels = np.full(len(log_probs), -1 if blank is None else blank)
        for token, (start, stop) in zip(targets, spans, strict=True):
            expected_labels[start:stop] = token
        assert_array_equal(result.labels, expected_labels)


@pytest.mark.parametrize(
    ("text", "options", "expected_spans"),
    [
        ("cd|ef", {"open_begin": True}, [[7, 9], [11, 13]]),
        ("cab|cd", {"open_end": True}, [[1, 5], [7, 9]]),
        ("cd", {"open_begin": True, "open_end": True}, [[7, 9]]),
        ("cab|*|ef", {"wildcard": -1}, [[1, 5], [7, 9], [11, 13]]),
    ],
)
def test_merge_words_omitted_speech_keeps_spans_and_scores(text, options, expected_spans):
    words = forced_align(make_log_probs("_ca_b|_cd|_ef_"), encode_text(text), **options).merge_words(SEPARATOR)
    assert words.spans.tolist() == expected_spans
    assert_array_equal(words.scores, 1)


@pytest.mark.parametrize("wildcard", [-100, 7, 8, 1000])
def test_forced_align_any_wildcard_value_gives_equal_spans(wildcard):
    result = forced_align(make_log_probs("abcd_"), [2, wildcard, 5], wildcard=wildcard)
    assert result.labels.tolist() == [2, wildcard, wildcard, 5, 0]


def test_forced_align_open_ends_need_no_frames():
    result = forced_align(make_log_probs("ab"), encode_text("ab"), open_begin=True, open_end=True)
    assert_equal(result, forced_align(make_log_probs("ab"), encode_text("ab")))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_forced_align_wildcards_do_not_copy_log_probs(dtype):
    log_probs = -np.random.default_rng(0).random((1000, 1000)).astype(dtype)
    log_probs.setflags(write=False)
    tracemalloc.start()
    try:
        forced_align(log_probs, [1, -1, 2], open_begin=True, open_end=True, wildcard=-1)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < log_probs.nbytes / 10


def test_token_scores_match_definition_for_log_probs_and_logits():
    rng = np.random.default_rng(0)
    probabilities = rng.dirichlet(np.ones(5), 40)
    targets = [1, 3, 3, 2, 4]
    result = forced_align(np.log(probabilities), targets)
    ratios = probabilities / probabilities.max(axis=1, keepdims=True)
    expected = [ratios[a:b, token].prod() ** (1 / (b - a)) for token, (a, b) in zip(targets, result.spans, strict=True)]
    assert_allclose(result.token_scores, expected)
    assert_allclose(forced_align(np.log(probabilities) + rng.normal(size=(40, 1)), targets).token_scores, expected)


@pytest.mark.parametrize(
    ("frames", "text", "expected_is_low"),
    [
        ("ab|_____|ef", "ab|cd|ef", [False, True, False]),
        ("ab|c___e_f_a_b___d|ef", "ab|cd|ef", [False, True, False]),
        ("ab|c" + 500 * "_" + "efabd|ef", "ab|cd|ef", [False, True, False]),
        ("ab|c" + 500 * "_" + "d|ef", "ab|cd|ef", [False, False, False]),
        ("c_abab_|ef", "c|ef", [True, False]),
    ],
    ids=["unspoken", "smeared", "smeared-with-silence", "silence", "inside-other-speech"],
)
def test_merge_words_scores_detect_misplaced_words(frames, text, expected_is_low):
    scores = forced_align(make_log_probs(frames), encode_text(text)).merge_words(SEPARATOR).scores
    assert (scores < 0.05).tolist() == expected_is_low
    assert (scores != 1).tolist() == expected_is_low


@pytest.mark.parametrize("text", ["", "|", "ab", "|a||bc|", "a|b"])
def test_merge_words_splits_as_str_split(text):
    alignment = forced_align(make_log_probs("|_a|_|bc|"), encode_text(text))
    words = alignment.merge_words(SEPARATOR)
    word_count = len(text.replace("|", " ").split())
    assert (words.spans.shape, words.scores.shape) == ((word_count, 2), (word_count,))
    assert alignment.token_scores.shape == (len(text),)


def test_forced_alignment_pickle_keeps_scores_and_three_fields():
    alignment = forced_align(make_log_probs("a_c"), encode_text("ab"))
    restored = pickle.loads(pickle.dumps(alignment))
    assert_array_equal(restored.token_scores, alignment.token_scores)
    score, labels, spans = restored
    with pytest.raises(ValueError, match="records no frame scores"):
        ForcedAlignment(score, labels, spans).merge_words(SEPARATOR)


@pytest.mark.parametrize("padding", [0, -100])
@pytest.mark.parametrize("wildcard", [None, -1])
def test_forced_align_padded_targets_error_mentions_padding(padding, wildcard):
    with pytest.raises(ValueError, match=rf"targets\[2\] is {padding};.*padding"):
        forced_align(make_log_probs("ab"), [2, 3, padding, padding], wildcard=wildcard)


def test_forced_align_invalid_wildcard_raises():
    with pytest.raises(ValueError, match="wildcard must differ from blank=0"):
        forced_align(make_log_probs("ab"), [2], wildcard=0)
    with pytest.raises(TypeError, match="wildcard must be the integer"):
        forced_align(make_log_probs("ab"), [2], wildcard=True)
