"""Formatting of the indexing expressions with which error messages identify a series or an element."""

from typing import Any


def format_item(name: str, key: Any) -> str:
    """Format the subscript of an index or id, such as ``X['a']``."""
    return f"{name}[{key!r}]"


def format_element(name: str, index: tuple[Any, ...]) -> str:
    """Format the subscript of an array element, such as ``x[3, 0]``."""
    return f"{name}[{', '.join(map(str, index))}]"
