"""The comparison jobs, one module per topic."""
