"""
Find volatility regimes in a stock price
========================================

Fit a two-state Gaussian HMM to daily returns. ``plot_states`` shows the regimes given the whole series. ``filter``
uses only the data up to each day, as a backtest requires.

Needs matplotlib.
"""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.cbook import get_sample_data

from fastdtw.hmm import GaussianHMM
from fastdtw.plot import plot_states

prices = get_sample_data("goog.npz")["price_data"]["close"]
returns = 100 * np.diff(np.log(prices))

model = GaussianHMM(2, random_state=0).fit(returns)
for state in range(2):
    volatility = np.sqrt(model.covars_[state, 0, 0])
    mean_duration = 1 / (1 - model.transmat_[state, state])
    print(f"state {state}: daily volatility {volatility:.1f}%, mean duration {mean_duration:.0f} days")

probabilities = model.filter(returns)[-1]
print("state probabilities on the last day:", probabilities.round(2))
print("five days later:", model.forecast(probabilities, 5)[-1].round(2))

series_ax, _ = plot_states(model, returns)
series_ax.set_ylabel("daily return (%)")
plt.show()
