"""Conversion and validation of user input.

scalars, integers    numeric and enumerated parameters; arrays of integers
series, pair         one series; two series that are compared
stacking, collection the accepted collection formats; the validated container
series_collection    the public container; `labeled` has its contents, and `dimensions` reads xarray
adapters             tensors and column types that NumPy cannot convert
labels               per-series labels and weights
missing              the missing-value policy, padding, interpolation and finiteness
schema               queries against a fitted model's channels, columns and unit
layout               detection of channels-first input
dataframes/          pandas, polars and Arrow input
metrics/             the `dist` parameter
"""
