"""
Follow a performance
====================

Track a live performance through a reference, one frame at a time. The performer changes tempo, repeats one passage and
skips another. With a jump penalty, the aligner recovers from both within a few frames.

Needs matplotlib.
"""

import matplotlib.pyplot as plt
import numpy as np

from fastdtw.streaming import OnlineAligner

REFERENCE_LENGTH = 1_500
CHANNEL_COUNT = 12  # such as joint angles or chroma features
TOLERANCE = 5  # frames

rng = np.random.default_rng(0)
noise = rng.normal(size=(CHANNEL_COUNT, REFERENCE_LENGTH))
reference = np.column_stack([np.convolve(channel, np.hanning(25) / 3, mode="same") for channel in noise])
# Each passage is (start, stop, speed) in the reference.
passages = [(0, 500, 0.8), (300, 800, 1.2), (1_000, REFERENCE_LENGTH, 0.7)]
true_indices = np.concatenate([np.arange(*passage) for passage in passages]).astype(int)
performance = reference[true_indices] + rng.normal(scale=0.4, size=(len(true_indices), CHANNEL_COUNT))

_, ax = plt.subplots(layout="constrained")
ax.plot(true_indices, color="0.8", linewidth=6, label="true index")
for jump_penalty in (None, 50):
    aligner = OnlineAligner(reference, radius=250, jump_penalty=jump_penalty)
    indices = np.concatenate([aligner.update(frame) for frame in performance])
    accuracy = np.mean(abs(indices - true_indices) <= TOLERANCE)
    print(f"jump_penalty={jump_penalty}: {accuracy:.1%} of the frames are within {TOLERANCE} of their true index")
    ax.plot(indices, linewidth=1.2, label=f"jump_penalty={jump_penalty}")

ax.set(xlabel="frame of the performance", ylabel="index in the reference")
ax.legend()
plt.show()
