"""
Find every heartbeat
====================

Run a z-normalized subsequence search on a synthetic ECG with baseline drift and beats of varying amplitude and length.

Needs matplotlib.
"""

import matplotlib.pyplot as plt
import numpy as np

from fastdtw import find_subsequences
from fastdtw.plot import plot_matches

# The center, width and amplitude of the P, Q, R, S and T waves.
WAVES = [(0.2, 0.04, 0.15), (0.37, 0.012, -0.15), (0.4, 0.015, 1.0), (0.44, 0.012, -0.25), (0.68, 0.06, 0.3)]


def generate_beat(length: int) -> np.ndarray:
    """Generate one heartbeat of `length` points, as a sum of Gaussian waves."""
    time = np.linspace(0, 1, length)
    return sum(amplitude * np.exp(-(((time - center) / width) ** 2)) for center, width, amplitude in WAVES)


rng = np.random.default_rng(0)
lengths = rng.integers(190, 230, size=30)
peaks = lengths.cumsum() - 0.6 * lengths
ecg = np.concatenate([rng.uniform(0.6, 1.4) * generate_beat(length) for length in lengths])
ecg += 0.5 * np.sin(np.arange(len(ecg)) / 500) + rng.normal(scale=0.01, size=len(ecg))
query = generate_beat(210)[20:180]

# %%
# Raw values match only where the baseline is near the query's. Z-normalized subsequences match at any baseline.

for znormalize in (False, True):
    matches = find_subsequences(query, ecg, k=len(peaks), znormalize=znormalize)
    beat_counts = [np.diff(peaks.searchsorted(match.span)).item() for match in matches]
    print(f"znormalize={znormalize}: {beat_counts.count(1)} of the {len(matches)} best matches contain one beat")

plot_matches(query, ecg, matches)
plt.show()
