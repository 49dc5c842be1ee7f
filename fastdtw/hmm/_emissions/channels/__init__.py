"""The distributions of `IndependentHMM`. Each is an emission family for m independent channels of the same kind."""
