"""Run the kernels on validated input.

config       the metric, window, steps and missing-value option of one call
pairing      a single pair of series, prepared for the kernels
constraints  the window and open ends of a single pair
distance     the distance of a single pair
cosine       cosine costs between frames of many channels, through BLAS
channels     single channels, for Independent
path_costs   the point costs along a path
warping      values and positions mapped along a path
divergence   the three terms of the soft-DTW divergence
gradients    soft-DTW gradients
averaging    the center update of barycenters and k-means
registration the mean time axis of a collection
medoid       the most central series of a collection
errors       errors that identify a pair
pairwise/    distances between many pairs
search/      nearest neighbors and subsequences
"""
