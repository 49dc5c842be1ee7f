"""The emission interface, in `base`, and one module per built-in family that implements it."""
