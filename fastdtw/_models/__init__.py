"""Building blocks shared by the HMMs, stochastic DTW and the estimators."""
