"""Results that a later build reuses while the fingerprint of their inputs is unchanged.

They are derived data: one that is missing, stale or corrupt is computed again.
"""

import hashlib
import sys
from collections.abc import Collection, Iterator
from compression import zstd
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

from upath import UPath

from hero_data.runtime import storage

DIRECTORY_NAME = ".checkpoints"
READ_ERRORS = FileNotFoundError, EOFError, ValueError, zstd.ZstdError
_MARKER_LENGTH = len(storage.compute_digest())
# The libraries whose releases can change a row, a reject or the report.
_LIBRARIES = (
    "hero-data markdown-it-py nltk numpy py3langid pyarrow pyspellchecker rapidfuzz rensa sacrebleu "
    "scikit-learn selectolax tokenizers transformers whisper-normalizer"
).split()
_COMPRESSION: dict[int, int] = {zstd.CompressionParameter.checksum_flag: 1}


class Entry(NamedTuple):
    fingerprint: str  # of the inputs of `content`
    content: bytes  # one line


def format_entry(key: str, entry: Entry) -> bytes:
    return b"%b %b %b\n" % (key.encode(), entry.fingerprint.encode(), entry.content)


def _parse_entry(line: bytes) -> tuple[str, Entry]:
    key, fingerprint, content = line.removesuffix(b"\n").split(b" ", 2)
    return key.decode(), Entry(fingerprint.decode(), content)


@contextmanager
def create_entry_file(path: UPath) -> Iterator[zstd.ZstdFile]:
    """Yield a compressed stream for the results of `format_entry`, which need not fit in memory."""
    with (
        storage.write_atomically(path, is_durable=False) as file,
        zstd.ZstdFile(file, "w", options=_COMPRESSION) as stream,
    ):
        yield stream


def iter_entry_file(path: UPath) -> Iterator[tuple[str, Entry]]:
    """If this raises one of `READ_ERRORS`, the entries that it has yielded may be corrupt."""
    with path.fs.open(path.path, "rb") as file, zstd.ZstdFile(file) as stream:
        yield from map(_parse_entry, stream)


@dataclass(frozen=True)
class CheckpointStore:
    """One file per name: a completion marker, and then the compressed entries, by key."""

    directory: UPath
    settings_fingerprint: str

    def compute_fingerprint(self, *inputs: object) -> str:
        return storage.compute_digest(self.settings_fingerprint, *inputs)

    def list_stale_names(self, expected_markers: dict[str, str]) -> list[str]:
        paths = [f"{self.directory.path}/{name}" for name in expected_markers]
        self.directory.fs.invalidate_cache()
        markers = self.directory.fs.cat_ranges(paths, 0, _MARKER_LENGTH, on_error="return") if paths else []
        pairs = zip(expected_markers.items(), markers, strict=True)
        return [name for (name, expected), marker in pairs if marker != expected.encode()]

    def read_checkpoint(self, name: str) -> tuple[str | None, dict[str, Entry]]:
        """Return the marker and the entries, or None and no entries if the file is missing or corrupt."""
        with suppress(*READ_ERRORS):
            content = self.directory.fs.cat_file(f"{self.directory.path}/{name}")
            entries = dict(map(_parse_entry, zstd.decompress(content[_MARKER_LENGTH:]).splitlines()))
            return content[:_MARKER_LENGTH].decode(), entries
        return None, {}

    def write_checkpoint(self, name: str, marker: str | None, entries: dict[str, Entry]) -> None:
        """`marker` is None if `entries` is incomplete."""
        with storage.write_atomically(self.directory / name, is_durable=False) as file:
            file.write((marker or "").ljust(_MARKER_LENGTH).encode())
            file.write(zstd.compress(b"".join(starmap(format_entry, entries.items())), options=_COMPRESSION))


@dataclass(frozen=True)
class DocumentCheckpoint:
    """Records that files in `directory` were made from `inputs`, a JSON value."""

    directory: UPath
    name: str
    inputs: object

    def is_current(self, file_names: list[str]) -> bool:
        """Return whether `inputs`, `file_names` and the content of those files are as recorded."""
        with suppress(FileNotFoundError):
            return self._path.read_bytes() == self._compute_marker(file_names).encode()
        return False

    def write_marker(self, file_names: list[str]) -> None:
        storage.write_text(self._path, self._compute_marker(file_names))

    @property
    def _path(self) -> UPath:
        return self.directory / DIRECTORY_NAME / self.name

    def _compute_marker(self, file_names: list[str]) -> str:
        checksums = {name: storage.compute_checksum(self.directory / name) for name in file_names}
        return storage.compute_digest(compute_code_fingerprint(), self.inputs, checksums)


def remove_unused_checkpoints(
    directory: UPath, stores: list[CheckpointStore], names: Collection[str]
) -> None:
    """Remove each file in a subdirectory of `directory`, except the `names` of `stores`.

    Also remove the temporary files that a killed process left in `directory` itself.
    """
    used_paths = {f"{store.directory.path}/{name}" for store in stores for name in names}
    directory.fs.invalidate_cache()
    for path in directory.fs.find(directory.path):
        is_in_subdirectory = path.rpartition("/")[0] != directory.path
        if path not in used_paths and (is_in_subdirectory or path.endswith(storage.TEMPORARY_SUFFIX)):
            directory.fs.rm_file(path)


@cache
def compute_code_fingerprint() -> str:
    """Hash the package's files instead of its version, so that no edit needs a manual revision number."""
    digest = hashlib.sha256(repr([sys.version_info[:2], *map(version, _LIBRARIES)]).encode())
    for directory, subdirectories, names in Path(__file__).parents[1].walk():
        subdirectories[:] = sorted(set(subdirectories) - {"__pycache__"})
        for name in sorted(names):
            digest.update((directory / name).read_bytes())
    return digest.hexdigest()


def describe_local_model(name: str | None) -> object:
    """Return a JSON value that changes with `name`, and with its files if it is a directory."""
    paths = sorted(filter(Path.is_file, Path(name).glob("*"))) if name else []
    return name, [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
