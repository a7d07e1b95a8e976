"""Interruptible bridges between synchronous and asynchronous code."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any


def run_coroutine[Result](coroutine: Coroutine[Any, Any, Result]) -> Result:
    """Run `coroutine` on an event loop in a separate thread, and cancel it if the caller is interrupted.

    A notebook already runs a loop in the calling thread. Also, asyncio would log and discard an exception
    that a signal handler raises inside a loop callback.
    """
    loop = asyncio.new_event_loop()
    task = loop.create_task(coroutine)
    finished = threading.Event()

    def run_loop() -> None:
        try:
            loop.run_until_complete(asyncio.wait([task]))
            loop.run_until_complete(loop.shutdown_asyncgens())
        finally:
            finished.set()

    threading.Thread(target=run_loop, daemon=True).start()
    try:
        while not finished.wait(0.5):
            pass
    finally:
        # Ctrl-C under a Prefect runner delivers SIGINT and then SIGTERM, which must not skip the cleanup.
        with suppress(BaseException):
            loop.call_soon_threadsafe(task.cancel)
            finished.wait()
        finished.wait()
        loop.close()
    return task.result()


async def run_concurrently[Result](awaitables: Sequence[Awaitable[Result]]) -> list[Result]:
    """Like `asyncio.TaskGroup`, but raise the first exception instead of an `ExceptionGroup`."""
    tasks = [asyncio.ensure_future(awaitable) for awaitable in awaitables]
    try:
        return await asyncio.gather(*tasks)
    finally:
        await cancel_tasks(tasks)


async def cancel_tasks(tasks: Sequence[asyncio.Future[Any]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def run_in_daemon_thread[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    """Like `asyncio.to_thread`, but Ctrl-C does not wait for `function`, which may be a large download."""
    future: Future[Result] = Future()
    future.set_running_or_notify_cancel()

    def resolve_future() -> None:
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=resolve_future, daemon=True).start()
    return await asyncio.wrap_future(future)
