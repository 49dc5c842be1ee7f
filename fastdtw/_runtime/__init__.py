"""Execution support: scheduling, the cost model, progress bars and allocation."""
