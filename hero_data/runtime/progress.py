"""Progress on standard error: a bar in a terminal, and log lines elsewhere."""

import logging
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from contextvars import ContextVar
from threading import RLock
from typing import Self

from tqdm import tqdm

log = logging.getLogger(__name__)
REPORT_INTERVAL_SECONDS = 10
BAR_FORMAT = "{l_bar}{bar}| {n:,.0f}/{total:,}{unit} [{elapsed}, {remaining} left{postfix}]"

type ProgressCallback = Callable[[str, float], object]
_callback: ContextVar[ProgressCallback | None] = ContextVar("progress_callback", default=None)


def watch_progress(callback: ProgressCallback) -> AbstractContextManager[object]:
    """Within the `with` block, pass each progress line and the completed fraction to `callback`."""
    return _callback.set(callback)


class _Bar(tqdm):
    _lock = RLock()  # tqdm's default also locks across processes, which starts a resource tracker.


class Progress:
    def __init__(self, description: str, total: int | None = None, unit: str = "items") -> None:
        self._description, self._total, self._unit = description, total, unit
        self._completed_count, self._token_count = 0.0, 0
        self._start_time = self._report_time = time.monotonic()
        self._bar = _Bar(
            desc=description,
            total=total,
            unit=f" {unit}",
            smoothing=0,
            bar_format=BAR_FORMAT if total else None,
            disable=not sys.stderr.isatty(),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._report_progress()
        self._bar.close()

    def advance(self, count: float = 1, tokens: int = 0) -> None:
        self._completed_count += count
        self._token_count += tokens
        self._bar.set_postfix_str(self._format_token_rate(), refresh=False)
        self._bar.update(min(count, self._total - self._bar.n) if self._total else count)
        if time.monotonic() - self._report_time >= REPORT_INTERVAL_SECONDS:
            self._report_progress()

    def skip(self, count: int = 1) -> None:
        """Subtract `count` cached items from the total, so that they do not bias the remaining time."""
        if self._total:
            self._total = self._bar.total = max(0, self._total - count)

    def _format_token_rate(self) -> str:
        elapsed_seconds = time.monotonic() - self._start_time
        return f"{self._token_count / elapsed_seconds:,.0f} tokens/s" if self._token_count else ""

    def _report_progress(self) -> None:
        self._report_time = time.monotonic()
        count, total = self._completed_count, self._total
        total_suffix = f" of {total:,}" if total else ""
        line = f"{self._description}: {int(count + 1e-6):,}{total_suffix} {self._unit}"
        if token_rate := self._format_token_rate():
            line += f", {token_rate}"
        if total and 0 < count < total - 0.01:
            remaining_seconds = (self._report_time - self._start_time) * (total / count - 1)
            line += f", {tqdm.format_interval(remaining_seconds)} left"
        if self._bar.disable:
            log.info(line)
        if callback := _callback.get():
            callback(line, count / total if total else 0)
