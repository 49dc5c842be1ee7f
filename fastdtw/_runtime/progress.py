"""Progress bars."""

import sys
from time import monotonic
from typing import Any

_DISPLAY_DELAY_SECONDS = 2.0


class ProgressBar:
    """A context manager that reports progress through tqdm.

    With ``progress=None``, the bar appears after a delay, and only in a terminal or a notebook. tqdm is imported when
    the bar appears, because the import takes longer than most jobs.
    """

    def __init__(self, progress: bool | None, total: int, unit: str):
        self._total = total
        self._unit = unit
        self._completed_count = 0
        self._bar: Any = None
        self._display_time = monotonic() + _DISPLAY_DELAY_SECONDS if progress is None else None
        if progress:
            self._create_bar()

    def advance(self, count: int) -> None:
        """Record `count` more completed units, up to the total."""
        count = min(count, self._total - self._completed_count)
        self._completed_count += count
        if self._bar is not None:
            self._bar.update(count)
        elif self._display_time is not None and monotonic() > self._display_time:
            self._display_time = None
            if _is_interactive():
                self._create_bar()

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._bar is not None:
            if error_type is None:
                self.advance(self._total)
            self._bar.close()

    def _create_bar(self) -> None:
        from tqdm.auto import tqdm

        self._bar = tqdm(
            total=self._total, initial=self._completed_count, unit=self._unit, unit_scale=self._total >= 10_000
        )


def _is_interactive() -> bool:
    """Return whether standard error goes to a notebook or a terminal."""
    try:
        return "ipykernel" in sys.modules or sys.stderr.isatty()
    except (AttributeError, OSError, ValueError):  # it is None, closed, or a logging adapter with only `write`
        return False
