"""
Infer animal behavior from GPS tracks
=====================================

Convert positions to step lengths and turning angles, and model them with a gamma and a von Mises distribution. Short
steps with frequent reversals indicate foraging; long, straight steps indicate travel. A lost GPS fix leaves some steps
and angles missing, and the model uses whichever remain. The tracks are simulated, so the true behavior is known.

Needs matplotlib.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy import stats

from fastdtw.hmm import IndependentHMM


def simulate_track(length, rng):
    """Return hourly positions in kilometers, as complex numbers, and whether each step is travel."""
    is_travel = np.cumsum(rng.random(length) < 0.06) % 2 == 1
    distances = np.where(is_travel, rng.gamma(5, 0.24, length), rng.gamma(1.5, 0.2, length))
    turns = np.where(is_travel, rng.vonmises(0, 6, length), rng.vonmises(np.pi, 0.7, length))
    positions = np.append(0, np.cumsum(distances * np.exp(1j * turns.cumsum())))
    positions[rng.random(length + 1) < 0.03] = np.nan
    return positions, is_travel


def compute_movements(positions):
    """Return a row for each step, with its length and its turning angle."""
    steps = np.diff(positions)
    return np.column_stack([abs(steps), np.append(np.nan, np.angle(steps[1:] * steps[:-1].conj()))])


rng = np.random.default_rng(0)
tracks, true_states = zip(*(simulate_track(length, rng) for length in (300, 500, 400)), strict=True)
movements = [compute_movements(track) for track in tracks]

model = IndependentHMM(2, ["gamma", "vonmises"], random_state=0).fit(movements)
step_parameters, angle_parameters = model.parameters_
foraging, traveling = step_parameters["mean"].argsort()
states = model.predict(movements)
print(f"{np.mean((states == traveling) == np.concatenate(true_states)):.1%} of the steps are labeled correctly")

figure, axes = plt.subplot_mosaic([["track", "step"], ["track", "angle"]], figsize=(10, 5), layout="constrained")
lengths, angles = np.concatenate(movements).T
length_grid = np.linspace(0, 3, 200)
angle_grid = np.linspace(-np.pi, np.pi, 200)
axes["step"].hist(lengths[~np.isnan(lengths)], 40, density=True, color="0.85")
axes["angle"].hist(angles[~np.isnan(angles)], 40, density=True, color="0.85")
segments = np.column_stack([tracks[0][:-1], tracks[0][1:]])
for state, label, color in [(foraging, "foraging", "tab:orange"), (traveling, "traveling", "tab:blue")]:
    selected = segments[model.predict(movements[0]) == state]
    axes["track"].plot(selected.real.T, selected.imag.T, color=color, linewidth=2 if state == foraging else 1)
    fraction = np.mean(states == state)
    shape = step_parameters["shape"][state]
    step_density = stats.gamma.pdf(length_grid, shape, scale=step_parameters["mean"][state] / shape)
    angle_density = stats.vonmises.pdf(
        angle_grid, angle_parameters["concentration"][state], loc=angle_parameters["mean"][state]
    )
    axes["step"].plot(length_grid, fraction * step_density, color=color, label=label)
    axes["angle"].plot(angle_grid, fraction * angle_density, color=color)
axes["track"].set(xlabel="east (km)", ylabel="north (km)", title="first track, by decoded behavior")
axes["track"].set_aspect("equal", adjustable="datalim")
axes["step"].set(xlabel="step length (km)", ylabel="density")
axes["angle"].set(xlabel="turning angle (radians)", ylabel="density")
axes["step"].legend()
plt.show()
