"""Documents from standard input."""

import re
import shutil
import sys
import tempfile
from typing import Any

from fsspec.implementations.local import LocalFileSystem

from hero_data.errors import InputError
from hero_data.manifest.source import ReaderConfig
from hero_data.sources.documents import Documents, iter_documents
from hero_data.sources.files import File
from hero_data.sources.formats import create_config

NAME = "stdin"
FORMAT_BY_PREFIX = {'{"': "jsonl", '[{"': "json"}
PREFIX_SIZE = 4096
_LEADING_COMMENTS = re.compile(r"\A(?:\s*+(?:#|//|```).*\n)+")


def read_standard_input(format: str | None, **reader_options: Any) -> Documents:
    """If `format` is None, `FORMAT_BY_PREFIX` determines it, and any other input is one text."""
    if sys.stdin.isatty():
        raise InputError("Standard input is a terminal. Pass a file path, or pipe the input.")
    config = create_config(ReaderConfig, NAME, format, reader_options)
    # Several readers make two passes, so they need a regular file.
    with tempfile.NamedTemporaryFile(delete_on_close=False) as copy:
        shutil.copyfileobj(sys.stdin.buffer, copy)
        copy.close()
        file = File(LocalFileSystem(), copy.name, NAME, NAME)
        format = format or _infer_format(file, config.encoding)
        yield from iter_documents(config.model_copy(update={"format": format}), [file])


def _infer_format(file: File, encoding: str) -> str:
    prefix = "".join(_LEADING_COMMENTS.sub("", next(file.iter_text(encoding, PREFIX_SIZE), "")).split())
    return next((format for start, format in FORMAT_BY_PREFIX.items() if prefix.startswith(start)), "text")
