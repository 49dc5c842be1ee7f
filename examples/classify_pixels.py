"""
Classify cloudy pixels
======================

Classify each pixel of a satellite image series by its nearest seasonal template, although clouds hide part of the
season and the crops are sown on different dates.

Needs xarray, scikit-learn and matplotlib.
"""

# %%
# The simulated cube has a vegetation index for every eighth day, with NaN under clouds. One corner is never visible.

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from scipy.ndimage import gaussian_filter

from fastdtw import SeriesCollection
from fastdtw.estimators import DTWKNeighborsClassifier
from fastdtw.windows import Band

SEASONS = {  # (days of the year, vegetation index)
    "wheat": ([0, 60, 130, 170, 200, 365], [0.3, 0.35, 0.85, 0.8, 0.2, 0.25]),
    "maize": ([0, 130, 190, 240, 280, 365], [0.2, 0.2, 0.85, 0.8, 0.2, 0.2]),
    "meadow": ([0, 120, 150, 160, 210, 220, 280, 365], [0.4, 0.75, 0.8, 0.4, 0.8, 0.4, 0.7, 0.4]),
    "forest": ([0, 90, 130, 270, 320, 365], [0.4, 0.4, 0.85, 0.8, 0.4, 0.4]),
}
rng = np.random.default_rng(0)
days = np.arange(0, 365, 8)
templates = [np.interp(days, *season) for season in SEASONS.values()]

parcel = np.ones((10, 10), int)
true_classes = np.kron(rng.integers(len(SEASONS), size=(6, 8)), parcel)
shifted_days = days[:, None, None] + np.kron(rng.uniform(-24, 24, (6, 8)), parcel)
values = np.choose(true_classes, [np.interp(shifted_days, *season) for season in SEASONS.values()])
values += rng.normal(0, 0.06, values.shape)
values[gaussian_filter(rng.normal(size=values.shape), (0, 5, 5)) > 0.02] = np.nan
values[:, :8, :12] = np.nan
dates = np.datetime64("2024-01-01", "ns") + days.astype("timedelta64[D]")
cube = xr.DataArray(values, dims=("time", "y", "x"), coords={"time": dates}, name="NDVI")

# %%
# The dimensions other than time form the ids, so the predictions reshape to the image. The band allows a shift of four
# dates, or 32 days. The pixels with no observation are masked.

pixels = SeriesCollection.from_xarray(cube)
model = DTWKNeighborsClassifier(window=Band(4), missing="ignore").fit(templates, range(len(SEASONS)))
classes = model.predict(pixels).reshape(cube.sizes["y"], cube.sizes["x"])
print(f"{float(cube.isnull().mean()):.0%} of the values are missing; accuracy: {(classes == true_classes).mean():.3f}")

figure, (date_ax, class_ax) = plt.subplots(1, 2, figsize=(10, 3.4), layout="constrained")
cube.isel(time=20).plot.imshow(ax=date_ax, cmap="YlGn", yincrease=False)
image = class_ax.imshow(classes, cmap=plt.get_cmap("viridis", 4), vmin=-0.5, vmax=3.5, aspect="auto")
figure.colorbar(image).set_ticks(range(len(SEASONS)), labels=list(SEASONS))
class_ax.set(title="predicted class", xlabel="x")
plt.show()
