"""Distances between many pairs of series.

A tile is a rectangle of the distance matrix, and one task for a worker. A block is the pairs of one kernel call.

matrix      the distance matrix and paired distances, assembled from tiles
output      the matrix written to the caller's array
silhouette  the silhouette, reduced from tiles without storing the matrix
scheduler   the worker count and the tile size of a job
tiles       the geometry of tiles, and the order of pairs that fills the SIMD lanes
blocks      the kernel calls for a list of pairs
"""
