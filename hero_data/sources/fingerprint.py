"""Change detection for source files: by `stat` where that is reliable, otherwise by content hash."""

import hashlib
import os
import time
from collections.abc import Iterable

from fsspec.implementations.local import LocalFileSystem

from hero_data.sources.files import File, translate_read_errors

# Some file systems have 2-second timestamps, so a newer file could change again with the same timestamp.
MIN_FILE_AGE_SECONDS = 3


def compute_stat_fingerprint(files: Iterable[File]) -> str | None:
    """Return a hash of the files' `stat` results, or None if it could miss a modification."""
    fingerprint = hashlib.sha256()
    for file in files:
        if not isinstance(file.fs, LocalFileSystem):
            return None
        with translate_read_errors(file):
            stat = os.stat(file.path)  # noqa: PTH116
        # Unlike mtime, ctime cannot be reset by `cp -p` or `touch`.
        if time.time() - stat.st_ctime < MIN_FILE_AGE_SECONDS:
            return None
        metadata = file.path, file.name, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
        fingerprint.update(repr(metadata).encode())
    return fingerprint.hexdigest()


def compute_content_hash(files: Iterable[File]) -> str:
    content_hash = hashlib.sha256()
    for file in files:
        with translate_read_errors(file), file.fs.open(file.path, "rb") as stream:
            content_hash.update(repr((file.name, hashlib.file_digest(stream, "sha256").hexdigest())).encode())
    return content_hash.hexdigest()
