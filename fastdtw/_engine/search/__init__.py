"""Exact search for nearest neighbors and for subsequences.

neighbors           the k nearest series of a collection, tile by tile
neighbor_pruning    lower bounds and early abandoning within one tile
neighbor_selection  the k smallest distances of each row
request             the input and the output of both subsequence searches
fixed_length        subsequences as long as the query
subsequences        their gaps, z-normalization and lower bounds
seeding             likely matches, which give the first cutoff
selection           the best matches that do not overlap
variable_length     subsequences of any length, chosen greedily
scanner             their alignment with open ends, range by range
trackers            both searches in a stream
join                the nearest neighbor of every subsequence of a series
join_seeding        its first upper bounds
discovery           the matrix profile, motifs and discords
"""
