"""Forwards the library's log records and progress to the Prefect UI."""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from typing import Any

from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.logging.handlers import APILogHandler

from hero_data.corpus.card import escape_markdown
from hero_data.runtime.progress import watch_progress


@contextmanager
def forward_to_ui() -> Iterator[None]:
    log, handler = logging.getLogger("hero_data"), APILogHandler()
    log.setLevel(min(logging.INFO, log.getEffectiveLevel()))

    @cache
    def get_artifact_id(description: str) -> Any:
        return create_progress_artifact(0, description=escape_markdown(description))

    def update_artifact(line: str, fraction: float) -> None:
        artifact_id = get_artifact_id(line.partition(":")[0])
        update_progress_artifact(artifact_id, 100 * min(fraction, 1), escape_markdown(line))

    # A separate thread sends only the latest update, so a slow or unreachable server blocks nothing.
    thread_pool = ThreadPoolExecutor(1)
    future = thread_pool.submit(lambda: None)

    def send_update(line: str, fraction: float) -> None:
        nonlocal future
        future.cancel()
        future = thread_pool.submit(copy_context().run, update_artifact, line, fraction)

    log.addHandler(handler)
    try:
        with watch_progress(send_update):
            yield
    finally:
        log.removeHandler(handler)
        wait([future], timeout=2)
        thread_pool.shutdown(wait=False, cancel_futures=True)
