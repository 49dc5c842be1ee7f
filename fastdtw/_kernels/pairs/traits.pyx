"""The enums of the metrics and the cell rules, exported to Python."""
