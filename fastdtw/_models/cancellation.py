"""Cooperative cancellation of models that run on worker threads, which do not receive KeyboardInterrupt.

The callback is stored in a context variable, so public model methods need no parameter for it. It cancels the work by
raising an exception.
"""

from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import TypeVar

from fastdtw._runtime.scheduling import Callback

T = TypeVar("T")
_CALLBACK: ContextVar[Callback] = ContextVar("cancellation_callback", default=None)


def call_with_cancellation(function: Callable[[], T], callback: Callback) -> T:
    """Call `function` with `callback` installed as the cancellation callback."""
    token = _CALLBACK.set(callback)
    try:
        return function()
    finally:
        _CALLBACK.reset(token)


def poll_cancellation() -> Callback:
    """Invoke the installed callback, if any, and return it for use by kernels, which poll only during long calls."""
    callback = _CALLBACK.get()
    if callback is not None:
        callback(0)
    return callback


def iterate_with_cancellation(items: Iterable[T]) -> Iterator[T]:
    """Yield `items`, polling for cancellation before each one."""
    for item in items:
        poll_cancellation()
        yield item
