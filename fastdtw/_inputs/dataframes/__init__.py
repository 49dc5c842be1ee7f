"""Input from pandas, polars and Arrow, which are detected by duck typing and never imported eagerly."""
