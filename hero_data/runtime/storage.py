"""Files in a local directory or on object storage."""

import hashlib
import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import IO, Annotated, Any

import orjson
from filelock import FileLock, Timeout
from pydantic import AfterValidator, BaseModel, ValidationError
from upath import UPath

from hero_data.errors import CorruptFileError, HeroError, InputError
from hero_data.runtime.config_loader import format_validation_error

Location = str | os.PathLike[str] | UPath
TEMPORARY_SUFFIX = ".partial"


def _validate_relative_path(path: str) -> str:
    if {"", ".", ".."} & set(path.split("/")):
        raise ValueError(f"`{path}` is not a path inside the directory")
    return path


RelativePath = Annotated[str, AfterValidator(_validate_relative_path)]


def resolve_location(location: Location) -> UPath:
    """Return an absolute local path, or an fsspec URL such as `s3://bucket/corpus`."""
    try:
        path = UPath(location)
        _ = path.fs
    except (ImportError, ValueError) as error:
        raise InputError(f"{location}: {error}") from error
    # The path of a `file://` URL has another class, which cannot rename files.
    return UPath(path.path).expanduser().absolute() if is_local(path) else path


def is_local(path: UPath) -> bool:
    return path.protocol in ("", "file", "local")


def make_directory(path: UPath) -> None:
    # Object storage has no directories, and fsspec would create a bucket for a mistyped name.
    if is_local(path):
        path.mkdir(parents=True, exist_ok=True)


def sync_directory(path: UPath) -> None:
    """Flush the entries of a local directory to disk."""
    if is_local(path):
        descriptor = os.open(path.path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def sync_file(path: UPath) -> None:
    """Flush the content of a local file, and its directory entry, to disk."""
    if is_local(path):
        with path.open("rb") as file:
            os.fsync(file.fileno())
        sync_directory(path.parent)


def remove_file(path: UPath) -> None:
    """Unlike `UPath.unlink`, this does not expand `*` and `[` in a URL. A missing file is no error."""
    with suppress(FileNotFoundError):
        path.fs.rm_file(path.path)


def remove_directory(path: UPath) -> None:
    path.fs.invalidate_cache()
    if not is_local(path):
        # One object at a time, since a recursive `rm` would expand `*` and `[` in `path`.
        for object_path in path.fs.find(path.path):
            path.fs.rm_file(object_path)
    elif path.exists():
        path.fs.rm(path.path, recursive=True)


def move_file(source: UPath, target: UPath) -> None:
    """Replace `target` atomically. On object storage, an interruption may leave `source` too."""
    if is_local(source):
        make_directory(target.parent)
        source.fs.mv(source.path, target.path)
        sync_directory(target.parent)
    else:
        source.fs.cp_file(source.path, target.path)
        remove_file(source)


@contextmanager
def write_atomically(path: UPath, is_durable: bool = True) -> Iterator[IO[bytes]]:
    """Open a file that replaces `path` only when the block completes.

    Unless `is_durable` is true, a power failure may leave it corrupt.
    """
    if not is_local(path):
        with path.fs.open(path.path, "wb", autocommit=False) as upload:
            yield upload
        upload.commit()
        return
    make_directory(path.parent)
    temporary_path = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{TEMPORARY_SUFFIX}")
    try:
        with temporary_path.open("wb") as file:
            yield file
            if is_durable:
                file.flush()
                os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
    if is_durable:
        sync_directory(path.parent)


@contextmanager
def lock_file(path: str | os.PathLike[str], conflict_error: HeroError) -> Iterator[None]:
    """Hold a local lock, or raise `conflict_error`. The system releases it when its process exits."""
    try:
        lock = FileLock(path).acquire(blocking=False)
    except Timeout:
        raise conflict_error from None
    with lock:
        yield


def write_text(path: UPath, text: str) -> None:
    with write_atomically(path) as file:
        file.write(text.encode())


def write_json(path: UPath, value: Any) -> None:
    with write_atomically(path) as file:
        file.write(orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))


def read_json(path: UPath) -> Any:
    try:
        return orjson.loads(path.read_bytes())
    except orjson.JSONDecodeError as error:
        raise CorruptFileError(f"{path}: corrupt: invalid JSON ({error}).") from error


def read_versioned_json(path: UPath, max_version: int) -> dict[str, Any]:
    """Return the object in `path`. Raise `InputError` if its `format_version` is above `max_version`."""
    data = read_json(path)
    version = data.get("format_version") if isinstance(data, dict) else None
    if type(version) is not int or version < 1:
        raise CorruptFileError(f"{path}: corrupt: expected an object with an integer `format_version`.")
    if version > max_version:
        raise InputError(
            f"{path}: has format version {version}, and this hero-data reads up to {max_version}. "
            "Upgrade hero-data."
        )
    return data


def parse_stored[Stored: BaseModel](model: type[Stored], data: Any, path: UPath) -> Stored:
    """Return `data`, which was read from `path`, as a `model`, or raise `CorruptFileError`."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise CorruptFileError(f"{path}: corrupt ({format_validation_error(error)}).") from error


def compute_checksum(path: UPath) -> str:
    with path.fs.open(path.path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def create_timestamped_name() -> str:
    """Return a unique file name that sorts by creation time."""
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{uuid.uuid4().hex[:6]}"


def list_locations(locations: Location | Sequence[Location]) -> list[Location]:
    return (
        list(locations) if isinstance(locations, Sequence) and not isinstance(locations, str) else [locations]
    )


def compute_digest(*parts: Any) -> str:
    """Return a stable 128-bit hash of JSON-serializable values, in hexadecimal."""
    return hashlib.sha256(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)).hexdigest()[:32]


def compute_integer_digest(*parts: Any) -> int:
    """Return the first 64 bits of `compute_digest`."""
    return int(compute_digest(*parts)[:16], 16)
