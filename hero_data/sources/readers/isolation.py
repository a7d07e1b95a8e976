"""A child process for document parsers, so that a decompression bomb or a crash cannot end the caller.

The process is reused, because importing a parser takes longer than parsing a typical file.
"""

import atexit
import subprocess
import sys
import threading
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pkgutil import resolve_name

import psutil

from hero_data.sources.record import DocumentError

MAX_MEMORY_MB, MAX_CPU_SECONDS = 1000, 60
POLL_SECONDS = 0.02


class ParserProcess:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        atexit.register(self._stop_process)

    def run_parser(self, parser_name: str, data: bytes) -> tuple[str, str]:
        """Return the result of the function `module:name` for `data`, or raise `DocumentError`."""
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self._process = self._start_process()
            try:
                result = self._send_request(psutil.Process(self._process.pid), parser_name, data)
            except BaseException:
                self._stop_process()
                raise
        if isinstance(result, DocumentError):
            raise result
        return result

    def _send_request(
        self, process: psutil.Process, parser_name: str, data: bytes
    ) -> tuple[str, str] | DocumentError:
        max_cpu_time = process.cpu_times().user + MAX_CPU_SECONDS
        try:
            self._connection.send((parser_name, data))
            while not self._connection.poll(POLL_SECONDS):
                if process.memory_info().rss > MAX_MEMORY_MB * 10**6:
                    raise DocumentError("too_large", f"parsing needs over {MAX_MEMORY_MB:,} MB of memory")
                if process.cpu_times().user > max_cpu_time:
                    raise DocumentError("too_large", f"parsing needs over {MAX_CPU_SECONDS} s of CPU time")
            return self._connection.recv()
        except (EOFError, ConnectionError, psutil.NoSuchProcess) as error:
            raise DocumentError("malformed", "the parser crashed, so the file may be corrupt") from error

    def _start_process(self) -> subprocess.Popen[bytes]:
        self._connection, child_connection = Pipe()
        with child_connection:
            descriptor = child_connection.fileno()
            return subprocess.Popen(
                [sys.executable, "-P", "-Wignore", "-m", __name__, str(descriptor)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[descriptor],
                start_new_session=True,  # Ctrl-C must reach only the caller.
            )

    def _stop_process(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()


def _serve_requests(connection: Connection) -> None:
    while True:
        parser_name, data = connection.recv()
        parse = resolve_name(parser_name)
        try:
            result = parse(data)
        except DocumentError as error:
            result = error
        except Exception as error:  # The libraries have no common type for corrupt input.
            # Its message may quote the file, and a reject's detail is published.
            result = DocumentError("malformed", f"truncated or corrupt ({type(error).__name__})")
        connection.send(result)


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        _serve_requests(Connection(int(sys.argv[1])))
