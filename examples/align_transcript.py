"""
Find when each word of a transcript is spoken
=============================================

A CTC acoustic model outputs letter probabilities for every 20 ms of a recording. ``forced_align`` finds the most
likely alignment of the transcript with them, which gives each word's start, end and confidence. The transcript may omit
the beginning and the end of the recording, and ``*`` marks any other omission. This needs ``torch`` and
``transformers``, and downloads an English model of 380 MB::

    python examples/align_transcript.py speech.wav "what is said, with numbers written as words"
"""

import sys
import unicodedata

import torch
from scipy.io import wavfile
from scipy.signal import resample_poly
from transformers import AutoModelForCTC, AutoTokenizer

from fastdtw.hmm import forced_align

MODEL_NAME = "facebook/wav2vec2-base-960h"
SAMPLE_RATE = 16_000
HOP_LENGTH = 320  # samples per frame
CHUNK_FRAMES = 1000  # the model's memory is quadratic in its input length
CONTEXT_FRAMES = 100
WILDCARD = -1


def read_wav(path):
    """Read a WAV file as a standardized mono waveform at SAMPLE_RATE."""
    rate, samples = wavfile.read(path)
    mono = samples.reshape(len(samples), -1).mean(axis=1)
    waveform = resample_poly(mono - mono.mean(), SAMPLE_RATE, rate)
    return torch.tensor(waveform / (waveform.std() or 1), dtype=torch.float32)


@torch.inference_mode()
def compute_log_probs(model, waveform):
    """Return log-probabilities of shape (frames, letters), computed in overlapping chunks."""
    chunks = []
    for start in range(0, len(waveform) // HOP_LENGTH, CHUNK_FRAMES):
        left_context = min(start, CONTEXT_FRAMES)
        logits = model(
            waveform[None, (start - left_context) * HOP_LENGTH : (start + CHUNK_FRAMES + CONTEXT_FRAMES) * HOP_LENGTH]
        ).logits[0]
        chunks.append(logits[left_context : left_context + CHUNK_FRAMES])
    return torch.cat(chunks).log_softmax(dim=1)


def align_words(path, text):
    """Return each word of `text`, with its start and end time in seconds and its confidence."""
    tokenizer = AutoTokenizer.from_pretrained(MODEL_NAME)
    model = AutoModelForCTC.from_pretrained(MODEL_NAME)
    vocabulary = {**tokenizer.get_vocab(), "*": WILDCARD}
    delimiter = tokenizer.word_delimiter_token
    if any(character.isdigit() for character in text):
        raise ValueError(f"text must not contain digits, got {text!r}; write numbers as words")
    words = text.replace(delimiter, " ").replace("-", " ").split()
    words = [word for word in words if "*" in word or any(map(str.isalpha, word))]
    word_tokens = [[c for c in unicodedata.normalize("NFKD", word.upper()) if c in vocabulary] for word in words]
    if not words or not all(word_tokens):
        raise ValueError(f"text must consist of English words, got {text!r}")
    targets = [vocabulary[letter] for letter in delimiter.join(map("".join, word_tokens))]

    log_probs = compute_log_probs(model, read_wav(path))
    alignment = forced_align(
        log_probs, targets, blank=tokenizer.pad_token_id, open_begin=True, open_end=True, wildcard=WILDCARD
    )
    spans, scores = alignment.merge_words(vocabulary[delimiter])
    return list(zip(words, *(spans.T * HOP_LENGTH / SAMPLE_RATE), scores, strict=True))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(f"usage: python {sys.argv[0]} RECORDING.wav TEXT")
    for word, start, end, score in align_words(*sys.argv[1:]):
        print(f"{start:7.2f} {end:7.2f} {score:5.2f}  {word}")
