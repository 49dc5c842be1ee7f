"""
Plot an alignment
=================

Plot the matched points, the warping path over the cost matrix, and FastDTW's resolution levels.

Needs matplotlib.
"""

import matplotlib.pyplot as plt
import numpy as np

from fastdtw import align
from fastdtw.plot import plot_levels, plot_path, plot_warping
from fastdtw.windows import Band


def evaluate_signal(time: np.ndarray) -> np.ndarray:
    """Evaluate a growing sine wave with one narrow peak."""
    return np.sin(15 * time) * (0.4 + time) + 1.2 * np.exp(-(((time - 0.52) / 0.04) ** 2))


time = np.linspace(0, 1, 96)
x = evaluate_signal(time)
y = evaluate_signal(time + 0.1 * np.sin(2 * np.pi * time))
alignment = align(x, y, window=Band(fraction=0.2))

figure = plt.figure(figsize=(10, 4.4), layout="constrained")
left, right = figure.subfigures(1, 2, width_ratios=[1.1, 1])
above, below = left.subfigures(2, height_ratios=[1.15, 1])
plot_warping(x, y, alignment, ax=above.subplots()).set_title("Matched points")
plot_levels(x, y, radius=1, axes=below.subplots(1, 3))
below.suptitle("Three of FastDTW's levels")
plot_path(x, y, alignment, ax=right.subplots()).set_title("The optimal path in a band")
print(alignment)
plt.show()
