"""
Cluster GPS trips
=================

Group trips by their route, whatever their speed and their stops, with distances in kilometers on the sphere.

Needs pandas, scikit-learn and matplotlib.
"""

# %%
# The simulated log has one row per GPS fix. All trips join the same two points, by one of three routes.

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from fastdtw import SeriesCollection
from fastdtw.estimators import DTWKMedoids

ROUTES = {  # waypoints as (latitude, longitude)
    "north": [(59.90, 10.60), (59.95, 10.64), (59.96, 10.74), (59.92, 10.82)],
    "center": [(59.90, 10.60), (59.92, 10.68), (59.91, 10.75), (59.92, 10.82)],
    "south": [(59.90, 10.60), (59.87, 10.66), (59.87, 10.79), (59.92, 10.82)],
}


def simulate_trip(trip: int, route: str, rng: np.random.Generator) -> pd.DataFrame:
    """Simulate one trip at a varying speed, with a fix every 20 seconds."""
    distances = rng.gamma(0.7, size=rng.integers(50, 130)).cumsum()
    waypoints = np.array(ROUTES[route]) + rng.normal(0, 0.002, (4, 2))
    latitudes, longitudes = (np.interp(distances, np.linspace(0, distances[-1], 4), axis) for axis in waypoints.T)
    times = pd.date_range(f"2024-05-{trip % 28 + 1} 08:00", periods=len(distances), freq="20s")
    return pd.DataFrame({"trip": trip, "time": times, "latitude": latitudes, "longitude": longitudes})


rng = np.random.default_rng(0)
routes = pd.Series(rng.choice(list(ROUTES), 60), name="route")
log = pd.concat(simulate_trip(trip, route, rng) for trip, route in routes.items()).sort_values("time")

# %%
# At this latitude, a degree of longitude is half as long as a degree of latitude, which ``"haversine"`` accounts for.
# With ``symmetric2`` and ``normalize=True``, a distance is the mean separation of two trips in kilometers.

trips = SeriesCollection.from_long(log, id="trip", time="time", values=["latitude", "longitude"])
model = DTWKMedoids(3, dist="haversine", steps="symmetric2", normalize=True, random_state=0).fit(trips)
print(pd.crosstab(routes, pd.Series(model.labels_, index=model.ids_, name="cluster")))
print(f"Mean separation from the medoid: {model.inertia_ / len(trips):.2f} km")

_, ax = plt.subplots(figsize=(6, 4.5), layout="constrained")
for index, (trip, cluster) in enumerate(zip(trips, model.labels_, strict=True)):
    ax.plot(trip[:, 1], trip[:, 0], color=f"C{cluster}", linewidth=3 if index in model.medoid_indices_ else 0.4)
ax.set(xlabel="longitude", ylabel="latitude", aspect=2, title="Trips by cluster, with the medoids in bold")
plt.show()
