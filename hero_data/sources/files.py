"""A source file on any fsspec file system, with decompression and decoding."""

import codecs
import io
import zlib
from collections.abc import Iterable, Iterator
from compression.zstd import ZstdError
from contextlib import contextmanager
from dataclasses import dataclass
from lzma import LZMAError
from pathlib import PurePosixPath
from typing import IO
from zipfile import BadZipFile

from aiohttp import ClientError
from fsspec import AbstractFileSystem
from fsspec.core import OpenFile
from fsspec.utils import infer_compression

from hero_data.errors import InputError
from hero_data.sources.record import escape_surrogates

# A longer record is an error rather than a reject, because it is not read to its end.
MAX_RECORD_CHARACTERS = 10_000_000
# A subset of fsspec's, which has `.zip` (an archive here) and varies with the installed packages.
COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")


@dataclass(frozen=True, slots=True)
class File:
    fs: AbstractFileSystem
    path: str
    name: str  # relative to the source, so that moving the source changes no id
    display_name: str
    verbatim: bool = False  # preserve line endings and the leading spaces of cells

    def __post_init__(self) -> None:
        # Python decodes a file name that is not UTF-8 with lone surrogates.
        for field_name in ("name", "display_name"):
            object.__setattr__(self, field_name, escape_surrogates(getattr(self, field_name)))

    def __str__(self) -> str:
        return self.display_name

    @property
    def is_compressed(self) -> bool:
        return PurePosixPath(self.name).suffix.lower() in COMPRESSION_SUFFIXES

    @property
    def uncompressed_name(self) -> PurePosixPath:
        name = PurePosixPath(self.name)
        return name.with_suffix("") if self.is_compressed else name

    @property
    def suffix(self) -> str:
        return self.uncompressed_name.suffix.lower()

    @contextmanager
    def open_binary(self) -> Iterator[IO[bytes]]:
        compression = infer_compression(self.name) if self.is_compressed else None
        with translate_read_errors(self), OpenFile(self.fs, self.path, compression=compression) as stream:
            yield stream

    def iter_text(self, encoding: str, chunk_size: int | None = None) -> Iterator[str]:
        """Yield lines, or chunks of `chunk_size` characters. Line endings become LF unless `verbatim`."""
        line_number, newline = 1, "" if self.verbatim else None
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        with self.open_binary() as binary, io.TextIOWrapper(binary, codec, newline=newline) as stream:
            read = stream.read if chunk_size else stream.readline
            try:
                while text := read(chunk_size or MAX_RECORD_CHARACTERS + 1):
                    self.check_record_size(len(text), line_number)
                    if line_number == 1 and text.count("\0", 0, 8) > 1:
                        raise UnicodeError("it contains null bytes")
                    yield text
                    line_number += text.count("\n") if chunk_size else 1
            except UnicodeError as error:
                cause = str(error)
                if isinstance(error, UnicodeDecodeError):
                    context = error.object[max(error.start - 20, 0) : error.start + 10]
                    cause = f"{error.reason} in {bytes(context)!r}"
                raise InputError(
                    f"{self}: not {encoding} text ({cause}). Convert it to UTF-8, or set `encoding` "
                    "(--encoding); Windows programs usually write cp1252 or utf-16."
                ) from error

    def read_text(self, encoding: str) -> str:
        return self.join_text(self.iter_text(encoding, chunk_size=MAX_RECORD_CHARACTERS // 100))

    def join_text(self, chunks: Iterable[str]) -> str:
        text = ""
        for chunk in chunks:
            text += chunk
            self.check_record_size(len(text))
        return text

    def locate_record(self, unit: str, number: int, record_number: int) -> tuple[str, str, str]:
        """Return a record's `file`, `location` and `default_id`. `unit` is what `number` counts."""
        return self.name, f"{self.name}, {unit} {number}", f"{self.name}:{record_number}"

    def locate_file(self) -> tuple[str, str, str]:
        """Return the `file`, `location` and `default_id` of a record that is the entire file."""
        return self.name, self.name, str(self.uncompressed_name.with_suffix(""))

    def check_record_size(self, character_count: int, line_number: int | None = None) -> None:
        if character_count > MAX_RECORD_CHARACTERS:
            location = f"{self}, line {line_number}" if line_number else self
            raise InputError(
                f"{location}: a record exceeds the limit of {MAX_RECORD_CHARACTERS:,} characters. "
                "Remove or split it, and check for an unclosed quote."
            )


@contextmanager
def translate_read_errors(file: object) -> Iterator[None]:
    """Raise I/O, HTTP and decompression errors as an `InputError` that names `file`."""
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{file}: no such file or directory.") from error
    except (OSError, ClientError, EOFError, zlib.error, LZMAError, ZstdError, BadZipFile) as error:
        cause = getattr(error, "strerror", None) or f"truncated, corrupt or unreachable ({error})"
        raise InputError(f"{file}: cannot be read: {cause}.") from error
