"""
Find a pattern
==============

Run a variable-length subsequence search on a long, noisy signal that contains five time-warped copies of a pattern.

Needs matplotlib.
"""

import matplotlib.pyplot as plt
import numpy as np

from fastdtw import find_subsequences
from fastdtw.plot import plot_matches, plot_warping

SIGNAL_LENGTH = 100_000
COPY_COUNT = 5


def evaluate_pattern(time: np.ndarray) -> np.ndarray:
    """Evaluate a chirp with a sine envelope, for `time` from 0 to 1."""
    return 2 * np.sin(np.pi * time) * np.sin(22 * time**1.5)


def generate_signal(rng: np.random.Generator) -> tuple[np.ndarray, list[tuple[int, int]]]:
    """Return the signal, and the start and stop index of each copy."""
    signal = np.convolve(rng.normal(size=SIGNAL_LENGTH), np.hanning(30) / 10, mode="same")
    segment_length = SIGNAL_LENGTH // COPY_COUNT
    true_spans = []
    for copy_index in range(COPY_COUNT):
        length = int(rng.integers(140, 320))
        start = copy_index * segment_length + int(rng.integers(segment_length - length))
        signal[start : start + length] = evaluate_pattern(np.linspace(0, 1, length) ** rng.uniform(0.7, 1.4))
        true_spans.append((start, start + length))
    return signal + rng.normal(scale=0.08, size=SIGNAL_LENGTH), true_spans


signal, true_spans = generate_signal(np.random.default_rng(0))
query = evaluate_pattern(np.linspace(0, 1, 200))
matches = find_subsequences(query, signal, k=COPY_COUNT + 2)  # two extra matches show the jump in distance

print(f"{'rank':>4} {'distance':>9} {'matched span':>16} {'true span':>16}")
for rank, match in enumerate(matches, start=1):
    start, stop = match.span
    true_span = next((f"{begin} to {end}" for begin, end in true_spans if begin < stop and start < end), "none")
    print(f"{rank:>4} {match.distance:>9.1f} {f'{start} to {stop}':>16} {true_span:>16}")

plot_matches(query, signal, matches[:COPY_COUNT])
plot_warping(query, signal, matches[0]).set_title("The query (x) on its best match")
plt.show()
