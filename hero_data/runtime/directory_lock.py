"""The lock of an output directory, on a local disk or on object storage."""

import _thread
import logging
import os
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import psutil
from pydantic import BaseModel, Field, ValidationError
from upath import UPath

from hero_data.errors import HeroError, get_storage_error_types
from hero_data.runtime.storage import is_local, lock_file, remove_file, write_json

log = logging.getLogger(__name__)
LEASE_SECONDS = 30
LOCK_FILE, LEASE_FILE = ".lock", ".lease"


class LeaseHolder(BaseModel):
    id: str
    host: str
    pid: int = Field(gt=0, lt=2**31)


def lock_directory(directory: UPath) -> AbstractContextManager[None]:
    """Exclude other processes from `directory`, or raise `HeroError` if one holds it."""
    conflict_error = HeroError(
        f"{directory}: another process is writing here. Wait for it, or choose another directory."
    )
    if is_local(directory):
        return lock_file(f"{directory.path}/{LOCK_FILE}", conflict_error)
    return _acquire_lease(directory / LEASE_FILE, conflict_error)


@contextmanager
def _acquire_lease(path: UPath, conflict_error: HeroError) -> Iterator[None]:
    """Object storage has no locks, so the holder keeps rewriting `path`; an unchanged lease is stale."""
    if _is_lease_active(path):
        raise conflict_error
    holder = {"id": uuid.uuid4().hex, "host": socket.gethostname(), "pid": os.getpid()}
    write_json(path, holder)
    # Of two processes that start together, the later write wins.
    time.sleep(1)
    if str(holder["id"]).encode() not in (_read_lease(path) or b""):
        raise conflict_error
    released, lost = threading.Event(), threading.Event()
    is_main_thread = threading.current_thread() is threading.main_thread()

    def renew_lease() -> None:
        while not released.wait(LEASE_SECONDS / 6):
            try:
                # After a suspension or an outage, another process may have taken the lease over.
                if (lease := _read_lease(path)) and str(holder["id"]).encode() not in lease:
                    lost.set()
                    if is_main_thread:
                        _thread.interrupt_main()
                    return
                write_json(path, holder | {"renewed": time.time()})
            except get_storage_error_types() as error:
                log.warning("Could not renew %s: %s", path, error)

    renewal_thread = threading.Thread(target=renew_lease, daemon=True)
    renewal_thread.start()
    try:
        yield
    finally:
        released.set()
        renewal_thread.join()
        if lost.is_set():
            raise conflict_error
        remove_file(path)


def _read_lease(path: UPath) -> bytes | None:
    path.fs.invalidate_cache()
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _is_holder_dead(lease: bytes) -> bool:
    """A lease that cannot be parsed has an unknown holder, so it must expire."""
    try:
        holder = LeaseHolder.model_validate_json(lease)
    except ValidationError:
        return False
    return holder.host == socket.gethostname() and not psutil.pid_exists(holder.pid)


def _is_lease_active(path: UPath) -> bool:
    lease = _read_lease(path)
    if lease is None or _is_holder_dead(lease):
        return False
    log.info("Waiting up to %d s for the lease on %s to expire", LEASE_SECONDS, path.parent)
    for _ in range(LEASE_SECONDS):
        time.sleep(1)
        if (latest_lease := _read_lease(path)) != lease:
            return latest_lease is not None
    return False
