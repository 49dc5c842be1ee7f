"""The `dist` parameter: parsing, low-level callables, and recognition of functions that equal a built-in metric."""
