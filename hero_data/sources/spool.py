"""A disk-backed list, so that memory use does not grow with the number or the size of its values."""

import os
import pickle
import struct
import tempfile
from collections.abc import Iterator
from typing import IO, Self

_EXTENT = struct.Struct("QQ")  # the size and the offset of a value


class Spool[T]:
    """Pickles its values to an anonymous temporary file, which is removed even if the process is killed."""

    def __enter__(self) -> Self:
        self._values, self._extents = tempfile.TemporaryFile(), tempfile.TemporaryFile()
        self._length = 0
        return self

    def __exit__(self, *_: object) -> None:
        with self._extents:
            self._values.close()

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: int) -> T:
        extent = _read_range(self._extents, _EXTENT.size, range(self._length)[index] * _EXTENT.size)
        return pickle.loads(_read_range(self._values, *_EXTENT.unpack(extent)))

    def __iter__(self) -> Iterator[T]:
        return map(self.__getitem__, range(len(self)))

    def append(self, value: T) -> int:
        offset = self._values.tell()
        self._extents.write(_EXTENT.pack(self._values.write(pickle.dumps(value)), offset))
        self._length += 1
        return self._length - 1


def _read_range(file: IO[bytes], size: int, offset: int) -> bytes:
    """A buffered read would fill its 128 KB buffer for each small value."""
    file.flush()
    return os.pread(file.fileno(), size, offset)
