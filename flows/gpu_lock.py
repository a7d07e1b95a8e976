"""A lock on the GPUs of this machine, which the kernel releases when its holder exits for any reason.

Prefect's limits do not fit: `prefect.yaml` can only limit each deployment separately, and a global limit
would serialize the machines of a pool and stay occupied after a crash until its lease expires.
"""

import fcntl
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from hero_data.runtime.process import SHUTDOWN_TIMEOUT


@contextmanager
def lock_gpus(on_wait: Callable[[], object]) -> Iterator[None]:
    """Lock the indices in CUDA_VISIBLE_DEVICES, or else all GPUs. Call `on_wait` before blocking."""
    devices = [device.strip() for device in os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")]
    lock_modes = {"all": fcntl.LOCK_EX}
    if all(map(str.isdigit, devices)):
        # A fixed order prevents deadlock.
        lock_modes = {"all": fcntl.LOCK_SH} | dict.fromkeys(sorted(devices), fcntl.LOCK_EX)
    with ExitStack() as stack:
        for name, mode in lock_modes.items():
            descriptor = _open_lock_directory(name)
            stack.callback(os.close, descriptor)
            try:
                fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
            except BlockingIOError:
                on_wait()
                fcntl.flock(descriptor, mode)
                time.sleep(SHUTDOWN_TIMEOUT)  # The engine of a killed holder can outlive it by this long.
        yield


def _open_lock_directory(name: str) -> int:
    """Linux refuses O_CREAT on another user's file in /tmp, so the lock is on a directory."""
    directory = Path(tempfile.gettempdir(), f"hero-data-gpu-{name}.lock")
    with suppress(FileExistsError):
        directory.mkdir()
        directory.chmod(0o755)
    return os.open(directory, os.O_RDONLY)
