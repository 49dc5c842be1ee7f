"""
Find an anomaly
===============

Find the one abnormal cycle in a pulse signal whose rate and amplitude vary. A discord is the subsequence farthest from
its nearest neighbor. Without warping, that is a normal cycle with unusual timing; under DTW, it is the anomaly.

Needs matplotlib.
"""

import matplotlib.pyplot as plt
import numpy as np

from fastdtw import compute_matrix_profile, find_discords, find_motifs
from fastdtw.plot import plot_matrix_profile
from fastdtw.windows import Band

LENGTH = 120  # about one cycle
CYCLE_COUNT = 30
ABNORMAL_CYCLE = 19


def generate_cycle(length: int, second_peak_time: float, second_peak_height: float) -> np.ndarray:
    """Generate one pulse of `length` points, with a main peak and a second one."""
    time = np.linspace(0, 1, length)
    return np.exp(-(((time - 0.3) / 0.05) ** 2)) + second_peak_height * np.exp(
        -(((time - second_peak_time) / 0.06) ** 2)
    )


rng = np.random.default_rng(0)
lengths = rng.integers(100, 120, CYCLE_COUNT)
times = rng.normal(0.6, 0.01, CYCLE_COUNT)
times[7] = 0.68  # late, but of normal shape
heights = np.where(np.arange(CYCLE_COUNT) == ABNORMAL_CYCLE, 0.65, 0.4)
pulse = np.concatenate(list(map(generate_cycle, lengths, times, heights)))
pulse = pulse * (1 + 0.3 * np.sin(np.arange(len(pulse)) / 900)) + rng.normal(scale=0.005, size=len(pulse))
print(f"the abnormal peak is at index {lengths[:ABNORMAL_CYCLE].sum() + 0.6 * lengths[ABNORMAL_CYCLE]:.0f}")

for name, window in [("without warping", Band(0)), ("under DTW", None)]:
    (start,) = find_discords(pulse, LENGTH, window=window).indices
    print(f"the top discord {name} spans {start} to {start + LENGTH}")

# %%
# The discord is the maximum of the matrix profile. The minimum is the top motif, the closest pair of cycles.

profile = compute_matrix_profile(pulse, LENGTH)
plot_matrix_profile(pulse, profile, motifs=find_motifs(pulse, LENGTH), discords=find_discords(pulse, LENGTH))
plt.show()
