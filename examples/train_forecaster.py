"""
Train a forecaster that keeps a peak's shape
============================================

A pulse is followed by an echo with a predictable height and a random delay. The mean squared error is minimized by
the average over all delays, which is a low, wide peak. A soft-DTW loss tolerates time shifts, so the same network
learns to forecast a peak of the correct height.

Needs PyTorch and matplotlib.
"""

import matplotlib.pyplot as plt
import torch

from fastdtw.torch import SoftDTWLoss

INPUT_LENGTH = 24
HORIZON = 32


def generate_batch(count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Generate `count` series, split into the input, with the pulse, and the target, with the echo."""
    time = torch.arange(INPUT_LENGTH + HORIZON)
    height = 1 + torch.rand(count, 1)
    pulse = 6 + 12 * torch.rand(count, 1)
    echo = pulse + 28 + 12 * (torch.rand(count, 1) - 0.5)
    series = sum(height * torch.exp(-(((time - peak) / 2) ** 2)) for peak in (pulse, echo))
    series += 0.02 * torch.randn_like(series)
    return series[:, :INPUT_LENGTH], series[:, INPUT_LENGTH:]


def train_model(loss) -> torch.nn.Module:
    """Train a two-layer network with the given loss."""
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(INPUT_LENGTH, 64), torch.nn.ReLU(), torch.nn.Linear(64, HORIZON))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.005)
    for _ in range(600):
        past, future = generate_batch(64)
        optimizer.zero_grad()
        loss(model(past), future).mean().backward()
        optimizer.step()
    return model


# %%
# ``SoftDTWLoss`` returns one value per series, and takes ``(batch, n)`` or ``(batch, n, channels)``.

models = {"squared error": train_model(torch.nn.MSELoss()), "soft-DTW": train_model(SoftDTWLoss(gamma=0.1))}

# %%
# Soft-DTW gives the lower height error. Its squared error is higher, because a sharp peak is often slightly shifted.

past, future = generate_batch(1000)
with torch.no_grad():
    forecasts = {name: model(past) for name, model in models.items()}

print(f"{'trained with':<14} {'error in height':>16} {'squared error':>14}")
for name, forecast in forecasts.items():
    height_error = (forecast.amax(dim=1) - future.amax(dim=1)).abs().mean()
    print(f"{name:<14} {height_error:>16.3f} {(forecast - future).square().mean():>14.3f}")

figure, axes = plt.subplots(3, sharex=True, sharey=True, layout="constrained")
for k, ax in enumerate(axes):
    ax.plot(range(-INPUT_LENGTH, HORIZON), torch.cat([past[k], future[k]]).numpy(), color="0.6", label="actual")
    for name, forecast in forecasts.items():
        ax.plot(forecast[k].numpy(), label=name)
axes[-1].set_xlabel("steps ahead")
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
plt.show()
