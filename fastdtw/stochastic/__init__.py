"""Stochastic DTW (Nakagawa, 1988), a probabilistic template model intermediate between DTW and an HMM."""

from fastdtw.stochastic._graph import StateGraph
from fastdtw.stochastic._model import StochasticDTW

__all__ = ["StateGraph", "StochasticDTW"]
