"""
Score a pose sequence
=====================

Compare an exercise with a reference performance, although its tempo differs and the tracker loses joints, and name the
joint and the moment that deviate most.

Needs matplotlib.
"""

# %%
# Each sequence has shape ``(frames, joints, 3)``, in meters. The simulated attempt is slower at first, its left knee
# moves inward at the bottom of the second squat, and occluded joints are NaN.

import matplotlib.pyplot as plt
import numpy as np

from fastdtw import align

FRAME_RATE = 30
# For each joint: its standing position, and its displacement at the bottom of a squat.
JOINTS = {
    "head": ([0, 1.7, 0], [0, -0.5, 0.15]),
    "left wrist": ([-0.25, 0.9, 0], [0, 0.1, 0.6]),
    "right wrist": ([0.25, 0.9, 0], [0, 0.1, 0.6]),
    "hip": ([0, 0.95, 0], [0, -0.45, -0.25]),
    "left knee": ([-0.15, 0.5, 0], [-0.03, -0.08, 0.2]),
    "right knee": ([0.15, 0.5, 0], [0.03, -0.08, 0.2]),
}


def simulate_squats(phases: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Simulate the tracked joints at `phases`, which increase by 1 per squat."""
    positions, displacements = np.array(list(JOINTS.values())).transpose(1, 0, 2)
    poses = positions + np.sin(np.pi * phases)[:, None, None] ** 2 * displacements
    return poses + rng.normal(0, 0.005, poses.shape)


rng = np.random.default_rng(0)
joint_names = list(JOINTS)
reference = simulate_squats(np.linspace(0, 3, 180), rng)
phases = 3 * np.linspace(0, 1, 240) ** 1.4
attempt = simulate_squats(phases, rng)
attempt[:, joint_names.index("left knee"), 0] += 0.12 * np.exp(-(((phases - 1.5) / 0.15) ** 2))
attempt[40:75, joint_names.index("right wrist")] = np.nan
attempt[200:208] = np.nan

# %%
# The trailing axes are channels, and the costs per channel keep their shape. A missing value costs 0.

alignment = align(attempt, reference, dist="sqeuclidean", missing="ignore")
errors = np.sqrt(alignment.compute_costs(attempt, reference, per_channel=True).sum(axis=2))  # (path length, joints)
seconds = alignment.path[:, 0] / FRAME_RATE
cell, joint = np.unravel_index(errors.argmax(), errors.shape)
print(f"Score: {alignment.normalized_distance:.5f}")
print(f"Largest deviation: {joint_names[joint]}, by {errors[cell, joint]:.2f} m at {seconds[cell]:.1f} s")

_, ax = plt.subplots(figsize=(8, 3.2), layout="constrained")
ax.plot(seconds, np.where(np.isnan(attempt[alignment.path[:, 0], :, 0]), np.nan, errors), linewidth=1)
ax.set(xlabel="time in the attempt (s)", ylabel="distance from the reference (m)")
ax.legend(joint_names, ncols=2, frameon=False, loc="upper left")
plt.show()
