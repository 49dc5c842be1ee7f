"""
Forecast interest rates across regimes
======================================

Fit a Markov-switching autoregression to the US three-month Treasury bill rate. Each regime has its own intercept, lag
coefficients and volatility. The forecast fan accounts for future switches, and is compared with held-out quarters.

Needs matplotlib and statsmodels, which ships the quarterly data of the Federal Reserve Bank of St. Louis.
"""

import matplotlib.pyplot as plt
import numpy as np
from statsmodels.datasets import macrodata

from fastdtw.hmm import RegressionHMM

table = macrodata.load_pandas().data
years = (table["year"] + (table["quarter"] - 1) / 4).to_numpy()
rates = table["tbilrate"].to_numpy()
steps = 16
history = rates[:-steps]

models = [RegressionHMM(state_count, order=2, random_state=0).fit(history) for state_count in (1, 2, 3)]
print("BIC for 1, 2 and 3 regimes:", [round(model.bic(history)) for model in models])
model = min(models, key=lambda model: model.bic(history))

states = model.predict(history)
volatilities = np.sqrt(model.covars_[:, 0, 0])
forecast = model.forecast_observations(history, steps, quantiles=[0.05, 0.25, 0.75, 0.95])
quantiles = forecast.quantiles[:, :, 0]

figure, ax = plt.subplots(figsize=(10, 4.5), layout="constrained")
ax.plot(years[:-steps], history, color="0.7", linewidth=1, zorder=1)
for state, color in zip(volatilities.argsort(), ["tab:blue", "tab:orange", "tab:red"], strict=False):
    label = f"regime with shocks of {volatilities[state]:.2f} points"
    ax.scatter(years[:-steps][states == state], history[states == state], s=14, color=color, label=label)
ax.fill_between(years[-steps:], quantiles[0], quantiles[3], color="tab:green", alpha=0.2, lw=0, label="90% interval")
ax.fill_between(years[-steps:], quantiles[1], quantiles[2], color="tab:green", alpha=0.4, lw=0, label="50% interval")
ax.plot(years[-steps:], forecast.mean[:, 0], color="darkgreen", label="mean forecast")
ax.plot(years[-steps - 1 :], rates[-steps - 1 :], "k--", linewidth=1, label="held-out rate")
ax.set(xlabel="year", ylabel="Treasury bill rate (%)")
ax.legend(loc="upper right", ncols=2, fontsize="small")
plt.show()
