"""The algorithms behind the estimators. They take validated input, and store no fitted state."""
