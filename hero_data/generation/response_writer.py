"""Appends responses to the cache as they arrive, on a local disk or on object storage."""

import asyncio
import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Self

import orjson
from upath import UPath

from hero_data.generation.response_cache import Response, ResponseCache, get_subdirectory
from hero_data.runtime import storage
from hero_data.sources.article import get_bucket

FLUSH_INTERVAL_SECONDS = 1


def open_response_writer(cache: ResponseCache, bucket_digits: int) -> ResponseWriter:
    cache.write_format_version()
    writer_class = _LocalWriter if storage.is_local(cache.directory) else _ObjectStorageWriter
    return writer_class(cache.directory, bucket_digits)


class ResponseWriter:
    def __init__(self, directory: UPath, bucket_digits: int) -> None:
        self._bucket_digits = bucket_digits
        self._directory, self._name = directory, storage.create_timestamped_name()
        self._unflushed_lines: dict[str, list[bytes]] = defaultdict(list)
        self._close_event, self._cycle_count = asyncio.Event(), 0

    async def __aenter__(self) -> Self:
        self._flush_task = asyncio.create_task(self._flush_periodically())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._close_event.set()
        await asyncio.shield(self._flush_task)

    def append_response(self, response: Response) -> None:
        if self._flush_task.done():
            self._flush_task.result()
        subdirectory = get_subdirectory(get_bucket(response.source_id, self._bucket_digits))
        line = orjson.dumps(response) + b"\n"
        self._write_line(subdirectory, line)
        self._unflushed_lines[subdirectory].append(line)

    async def wait_until_readable(self) -> None:
        """Return when a reader of the cache would find every response that has been appended."""

    async def _flush_periodically(self) -> None:
        while self._unflushed_lines or not self._close_event.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._close_event.wait(), FLUSH_INTERVAL_SECONDS)
            batches, self._unflushed_lines = self._unflushed_lines, defaultdict(list)
            if batches:
                await asyncio.to_thread(self._flush_batches, batches)
            self._cycle_count += 1

    def _write_line(self, subdirectory: str, line: bytes) -> None:
        """Make `line` survive a crash of this process, if the storage supports an immediate write."""

    def _flush_batches(self, batches: dict[str, list[bytes]]) -> None:
        """Make `batches` survive a power failure."""
        raise NotImplementedError


class _LocalWriter(ResponseWriter):
    _write_error: OSError | None = None

    def _write_line(self, subdirectory: str, line: bytes) -> None:
        # A failed write may leave a partial line, which must remain the last one of its file.
        if self._write_error:
            raise self._write_error
        path = self._get_path(subdirectory)
        if subdirectory not in self._unflushed_lines:
            path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with path.open("ab") as file:
                file.write(line)
        except OSError as error:
            self._write_error = error
            raise

    def _flush_batches(self, batches: dict[str, list[bytes]]) -> None:
        for subdirectory in batches:
            with self._get_path(subdirectory).open("ab") as file:
                os.fsync(file.fileno())
        paths = map(Path, batches)
        for parent in {parent for path in paths for parent in (path, *path.parents)}:
            storage.sync_directory(self._directory / str(parent))

    def _get_path(self, subdirectory: str) -> Path:
        return Path(f"{self._directory.path}/{subdirectory}/{self._name}.jsonl")


class _ObjectStorageWriter(ResponseWriter):
    """Object storage cannot append, so each batch is a separate object."""

    _flush_count = 0

    async def wait_until_readable(self) -> None:
        # The current cycle may already have taken its batches.
        target_count = self._cycle_count + 2
        while self._cycle_count < target_count:
            await asyncio.sleep(FLUSH_INTERVAL_SECONDS / 10)
            if self._flush_task.done():
                self._flush_task.result()  # It ends early only with an error.

    def _flush_batches(self, batches: dict[str, list[bytes]]) -> None:
        self._flush_count += 1
        name = f"{self._name}-{self._flush_count:08d}.jsonl"
        objects = {
            (self._directory / subdirectory / name).path: b"".join(batches[subdirectory])
            for subdirectory in batches
        }
        self._directory.fs.pipe(objects)
