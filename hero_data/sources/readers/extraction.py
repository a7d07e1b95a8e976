"""The text of a file that is in memory, such as an upload. Nothing is written to disk."""

import io
from typing import Any

from fsspec import AbstractFileSystem

from hero_data.errors import InputError
from hero_data.manifest.source import ReaderConfig
from hero_data.sources.documents import Document, iter_documents
from hero_data.sources.files import File
from hero_data.sources.formats import FORMAT_BY_SUFFIX, SINGLE_TEXT_FORMATS, SUFFIXES


class _BytesFileSystem(AbstractFileSystem):
    """Unlike `memory://`, it shares nothing between instances."""

    cachable = False

    def __init__(self, data: bytes) -> None:
        super().__init__()
        self._data = data

    def _open(self, path: str, **options: Any) -> io.BytesIO:
        return io.BytesIO(self._data)


def extract_text(data: bytes, file_name: str) -> str:
    """Return the text that `detect` reads from a file of one text, or raise `InputError` with the cause.

    The suffix of `file_name` determines the format.
    """
    file = File(_BytesFileSystem(data), file_name, file_name, file_name)
    if (format := FORMAT_BY_SUFFIX.get(file.suffix)) not in SINGLE_TEXT_FORMATS:
        suffixes = ", ".join(SUFFIXES[name][0] for name in SINGLE_TEXT_FORMATS)
        raise InputError(f"{file_name}: unsupported file type. Expected one of {suffixes}.")
    config = ReaderConfig.model_validate({"path": file_name, "format": format})
    document = next(iter_documents(config, [file]))
    if not isinstance(document, Document):
        raise InputError(f"{file_name}: {document.detail}.")
    return document.text
