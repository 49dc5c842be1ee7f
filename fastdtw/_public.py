"""The decorator that marks a class or function as public."""

from collections.abc import Callable
from typing import TypeVar

Definition = TypeVar("Definition")


def public(module: str) -> Callable[[Definition], Definition]:
    """Set ``__module__`` to the public `module`, so that pickles do not depend on the private file layout."""

    def set_module(definition: Definition) -> Definition:
        definition.__module__ = module
        return definition

    return set_module
