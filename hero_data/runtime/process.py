"""Process termination: a child that terminates when its parent does, and the exit after a signal."""

import atexit
import gc
import os
import re
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

LOOPBACK = "127.0.0.1"
SHUTDOWN_TIMEOUT = 3  # seconds between SIGTERM and SIGKILL
# A subshell blocks on a pipe from the parent. The pipe closes on any exit of the parent, including SIGKILL,
# and the subshell then terminates the process group.
WATCHDOG_SCRIPT = f"""exec 3<&0
(trap '' TERM; read _ <&3; kill -TERM 0; sleep {SHUTDOWN_TIMEOUT}; kill -KILL 0) &
exec "$@" </dev/null 3<&-"""


def exit_interrupted(*_: object) -> NoReturn:
    """The handler of SIGINT and SIGTERM."""
    raise SystemExit("Interrupted, so the result is incomplete. Run the same command again to resume.")


def tune_garbage_collector() -> None:
    """For a process of hero-data's own. Collections during imports and at exit find almost nothing."""
    gc.set_threshold(50_000)
    atexit.register(_skip_final_collection)


def _skip_final_collection() -> None:
    # Triton, which torch imports, would print each of its objects as a leak.
    if "triton" not in sys.modules:
        gc.freeze()


def find_free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        return listener.getsockname()[1]


class ManagedProcess:
    def __init__(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        log_path: Path,
        working_directory: Path | None = None,
    ) -> None:
        self._log_path = log_path
        with log_path.open("ab") as output:
            self._log_offset = output.tell()
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", WATCHDOG_SCRIPT, "watchdog", *command],
                env=environment,
                cwd=working_directory,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        self.pid = self._process.pid

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        assert self._process.stdin
        if self._process.stdin.closed:
            return
        self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(SHUTDOWN_TIMEOUT)
        # macOS raises PermissionError for a group that contains only zombies.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        self._process.wait()

    def read_log_errors(self) -> str:
        """Return the first logged error, which is the root cause, and the last; or else the log's tail."""
        lines = self._log_path.read_bytes()[self._log_offset :].decode(errors="replace").splitlines()
        errors = [match[0] for line in lines if (match := re.search(r"\b\w*([Ee]rror|Exception): .+", line))]
        unique_lines = dict.fromkeys([errors[0], errors[-1]] if errors else lines[-8:])
        return "\n".join(f"  {line[:600]}" for line in unique_lines) or "  (the log is empty)"
