"""
Recover the timing of a signal
==============================

Align a signal with a noisy, time-warped copy, and recover the warping function.
"""

import numpy as np

from fastdtw import align, fastdtw


def evaluate_signal(time):
    """Evaluate the sum of a sine wave and a chirp."""
    return np.sin(40 * time) + np.sin(97 * time**2)


time = np.linspace(0, 1, 2000)
warped_time = np.linspace(0, 1, 1500)
warped_time += 0.08 * np.sin(2 * np.pi * warped_time)  # the original time of each sample of the copy
x = evaluate_signal(time)
y = evaluate_signal(warped_time) + np.random.default_rng(0).normal(0, 0.02, len(warped_time))

distance, path = fastdtw(x, y)
print(f"FastDTW: distance {distance:.2f}, with a path of {len(path)} cells from {path[0]} to {path[-1]}")

alignment = align(x, y)
print(f"exact:   distance {alignment.distance:.2f}")

error_before = abs(np.linspace(0, 1, len(y)) - warped_time).mean() * len(x)
error_after = abs(alignment.warp(time, onto="y") - warped_time).mean() * len(x)
print(f"mean timing error: {error_before:.1f} samples before aligning, {error_after:.1f} after")
