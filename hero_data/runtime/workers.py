"""Worker processes for CPU-bound calls.

`multiprocessing` would import the caller's `__main__`, which a script without a guard cannot allow, and
joblib's workers outlive a killed parent.
"""

import os
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, Concatenate, Self

from hero_data.errors import HeroError, InputError
from hero_data.runtime.process import tune_garbage_collector

WORKER_COUNT_VARIABLE = "HERO_WORKERS"
# More would wait for the process that feeds them.
MAX_WORKER_COUNT = 16
# Each worker has one core, on which the threads of a library would only spin.
_SINGLE_THREADED = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"], "1")


def choose_worker_count(useful_count: int, caller_count: int = 1) -> int:
    """Return how many processes to start for a workload that repays the start of `useful_count`.

    `caller_count` processes divide the cores. The result is 0 if the caller should do the work itself.
    """
    if value := os.environ.get(WORKER_COUNT_VARIABLE):
        if not value.isdecimal():
            raise InputError(f"{WORKER_COUNT_VARIABLE}={value}: expected a number of processes, or 0.")
        return int(value)
    if useful_count < 2:
        return 0
    from joblib import cpu_count  # Unlike the standard library's, it reads a container's CPU quota.

    count = min(useful_count, cpu_count() // caller_count, MAX_WORKER_COUNT)
    return count if count > 1 else 0


class WorkerPool[State]:
    """Calls functions with `state` as their first argument. Each process has its own copy of `state`.

    A process starts when it is first needed. If `process_count` is 0, the calls run in this process.
    """

    def __init__(self, state: State, process_count: int) -> None:
        self._state, self._process_count = state, process_count
        self._threads = ThreadPoolExecutor(max(1, process_count), "worker")
        self._processes: dict[int, _WorkerProcess] = {}  # by the id of the thread that waits for it
        self._lock, self._is_closed = threading.Lock(), False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        with self._lock:
            self._is_closed = True
            for process in self._processes.values():
                process.stop()
        self._threads.shutdown()

    def submit_call[**Parameters, Result](
        self,
        function: Callable[Concatenate[State, Parameters], Result],
        *arguments: Parameters.args,
        **options: Parameters.kwargs,
    ) -> Future[Result]:
        if not self._process_count:
            return self._threads.submit(function, self._state, *arguments, **options)
        return self._threads.submit(self._call_process, function, arguments, options)

    def map_items[Item, Result](
        self, function: Callable[[State, Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """Yield the results in the order of `items`, reading only a few items ahead."""
        if not self._process_count:
            return (function(self._state, item) for item in items)
        return self._threads.map(
            lambda item: self._call_process(function, (item,), {}), items, buffersize=2 * self._process_count
        )

    def _call_process(self, function: Callable[..., Any], arguments: Any, options: Any) -> Any:
        with self._lock:
            if self._is_closed:
                raise RuntimeError("The worker pool is closed.")
            if (thread_id := threading.get_ident()) not in self._processes:
                self._processes[thread_id] = _WorkerProcess(self._state)
        return self._processes[thread_id].send_call(function, arguments, options)


class _WorkerProcess:
    def __init__(self, state: object) -> None:
        self._unsent_messages = [state]
        self._connection, child_connection = Pipe()
        with child_connection:
            descriptor = child_connection.fileno()
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(descriptor)],
                env=os.environ | _SINGLE_THREADED | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[descriptor],
                start_new_session=True,  # Ctrl-C must reach only the parent.
            )

    def send_call(self, *call: object) -> Any:
        messages, self._unsent_messages = [*self._unsent_messages, call], []
        try:
            for message in messages:
                self._connection.send(message)
            result, error = self._connection.recv()
        except (EOFError, OSError) as cause:
            raise HeroError(
                f"A worker process exited with status {self._process.wait()}. If memory ran out, set "
                f"{WORKER_COUNT_VARIABLE} to a smaller number. Run the same command again to resume."
            ) from cause
        if error:
            raise error
        return result

    def stop(self) -> None:
        with self._process:
            self._process.kill()


def _serve_calls(connection: Connection) -> None:
    state = connection.recv()
    while True:
        function, arguments, options = connection.recv()
        try:
            reply: tuple[object, object] = function(state, *arguments, **options), None
        except Exception as error:
            error.add_note(f"In a worker process:\n{traceback.format_exc()}")
            reply = None, error
        connection.send(reply)


def _exit_with_parent() -> None:
    """The pipe on standard input closes on any exit of the parent, including SIGKILL."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    tune_garbage_collector()
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        _serve_calls(Connection(int(sys.argv[1])))
