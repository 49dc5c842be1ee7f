"""
Train an encoder through a learned cost
=======================================

Two sensors record the same process at different, varying speeds. Each has its own channels, most of which are
dominated by noise, so their frames cannot be compared directly. Soft-DTW trains one encoder per sensor from pairs of
recordings alone, with no frame labels, and the learned cost then recovers the timing of new pairs.

Needs PyTorch and matplotlib.
"""

import matplotlib.pyplot as plt
import torch

from fastdtw.torch import align_costs, compute_soft_dtw

LENGTH = 40
STATE_COUNT = 4
CHANNEL_COUNT = 10

torch.manual_seed(0)
mixing_matrices = torch.randn(2, CHANNEL_COUNT, CHANNEL_COUNT) / CHANNEL_COUNT**0.5


def generate_pairs(count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Generate the (2, count, length, channels) recordings, and the true time of each frame, from 0 to 1."""
    speeds = torch.nn.functional.interpolate(torch.randn(2, count, 4), LENGTH, mode="linear").exp()
    times = speeds.cumsum(2) / speeds.sum(2, keepdim=True)
    frequencies = 4 + 10 * torch.rand(count, 1, STATE_COUNT)
    states = torch.sin(frequencies * times[..., None] + 2 * torch.pi * torch.rand(count, 1, STATE_COUNT))
    noise = 2 * torch.randn(2, count, LENGTH, CHANNEL_COUNT - STATE_COUNT)
    return torch.cat([states, noise], 3) @ mixing_matrices[:, None], times


# %%
# A cost is the negative log-probability that two frames match. The softmax makes frames compete, so the encoders
# cannot lower the loss by mapping all frames to one point.

encoders = torch.nn.ModuleList(torch.nn.Linear(CHANNEL_COUNT, 8) for _ in range(2))


def compute_costs(recordings: torch.Tensor) -> torch.Tensor:
    """Compute the (count, length, length) costs between the two sensors' frames."""
    logits = -torch.cdist(encoders[0](recordings[0]), encoders[1](recordings[1])).square()
    return -(logits.log_softmax(1) + logits.log_softmax(2)) / 2


test_recordings, test_times = generate_pairs(200)
test_costs = {"before training": compute_costs(test_recordings).detach()}

optimizer = torch.optim.Adam(encoders.parameters(), lr=0.03)
for _ in range(400):
    recordings, _ = generate_pairs(32)
    optimizer.zero_grad()
    (compute_soft_dtw(compute_costs(recordings), gamma=1.0).mean() / LENGTH).backward()
    optimizer.step()

test_costs["after training"] = compute_costs(test_recordings).detach()

# %%
# ``align_costs`` finds the paths of the whole batch. The error is the mean difference between the true times of
# matched frames.

figure, axes = plt.subplots(1, 2, sharey=True, figsize=(8, 4.4), layout="constrained")
true_columns = (test_times[0, 0, :, None] - test_times[1, 0]).abs().argmin(1)
for ax, (name, costs) in zip(axes, test_costs.items(), strict=True):
    _, paths = align_costs(costs)
    is_cell = paths[..., 0] >= 0
    matched_times = test_times.gather(2, paths.clamp(min=0).permute(2, 0, 1))
    error = (matched_times[0] - matched_times[1]).abs()[is_cell].mean()
    print(f"{name}: timing error of {error:.1%} of the duration")

    rows, columns = paths[0, is_cell[0]].T.numpy()
    ax.imshow(costs[0].numpy(), origin="lower", cmap="gray_r")
    ax.plot(true_columns.numpy(), range(LENGTH), linewidth=4, label="true timing")
    ax.plot(columns, rows, label="warping path")
    ax.set(title=name, xlabel="frame of sensor 2")
axes[0].set_ylabel("frame of sensor 1")
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
plt.show()
