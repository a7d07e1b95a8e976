"""Expansion of a path, directory, glob or zip archive into source files."""

import glob
import logging
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from fsspec.core import OpenFile
from fsspec.implementations.zip import ZipFileSystem

from hero_data.errors import InputError
from hero_data.runtime.storage import is_local, resolve_location
from hero_data.sources.files import File, translate_read_errors

log = logging.getLogger(__name__)

_HIDDEN_FILE = re.compile(r"(^|/)(\.|~\$|__MACOSX/|_SUCCESS$)")
_DOCUMENTATION_FILE = re.compile(r"(^|/)(readme|licen[cs]e)(\.\w+)?$", re.IGNORECASE)


@dataclass(frozen=True)
class ListedFile:
    file: File
    skip_reason: str | None = None
    error: InputError | None = None  # from opening an archive


def find_files(
    location: str, suffixes: Collection[str], *, warn: bool = True, glob_any_suffix: bool = False
) -> list[File]:
    """Return the file at `location`, or the files with `suffixes` in a directory, glob or zip archive."""
    entries = list_files(location, suffixes, glob_any_suffix=glob_any_suffix)
    if error := next((entry.error for entry in entries if entry.error), None):
        raise error
    if not (selected := [entry.file for entry in entries if not entry.skip_reason]):
        raise _create_no_file_error(location, suffixes)
    if warn and (ignored := [entry.file for entry in entries if entry.skip_reason]):
        log.warning("%s: ignoring %d other files, such as %s.", location, len(ignored), ignored[0].name)
    return selected


def list_files(location: str, suffixes: Collection[str], *, glob_any_suffix: bool) -> list[ListedFile]:
    """Return every file at `location` that is not hidden. Raise `InputError` if there is none."""
    path = resolve_location(location)
    is_http = path.protocol in ("http", "https")
    fs, root = path.fs, location if is_http else path.path.rstrip("/")
    with translate_read_errors(location):
        if fs.isfile(root):
            file = File(fs, root, path.name.partition("?")[0], location)
            return list(_list_archive(file, "", suffixes)) if file.suffix == ".zip" else [ListedFile(file)]
        if fs.isdir(root):
            paths = fs.find(root)
        elif glob.has_magic(root) and not is_http:
            # Escape the parent directories that exist, because their names may contain brackets.
            directory = next((parent.path for parent in path.parents if parent.is_dir()), "").rstrip("/")
            matches = fs.glob(glob.escape(directory) + root.removeprefix(directory), detail=True)
            root, paths = directory, [name for name, match in matches.items() if match["type"] != "directory"]
            if glob_any_suffix and paths:
                suffixes = {File(fs, name, name, name).suffix for name in paths}
        else:
            raise FileNotFoundError
    format_path = str if is_local(path) else fs.unstrip_protocol
    files = [File(fs, name, name.removeprefix(root).lstrip("/"), format_path(name)) for name in paths]
    entries: list[ListedFile] = []
    for file in _sort_visible_files(files):
        is_archive = file.suffix == ".zip"
        entries += (
            _list_archive(file, f"{file.name}/", suffixes) if is_archive else [_classify_file(file, suffixes)]
        )
    if not entries:
        raise _create_no_file_error(location, suffixes)
    return entries


def _create_no_file_error(location: str, suffixes: Collection[str]) -> InputError:
    return InputError(f"{location}: no file to read. Expected suffixes: {', '.join(sorted(suffixes))}.")


def _list_archive(file: File, name_prefix: str, suffixes: Collection[str]) -> Iterator[ListedFile]:
    try:
        with translate_read_errors(file):
            archive = ZipFileSystem(fo=OpenFile(file.fs, file.path), skip_instance_cache=True)
            members = [File(archive, name, name_prefix + name, f"{file}/{name}") for name in archive.find("")]
    except InputError as error:
        yield ListedFile(file, error=error)
    else:
        entries = [_classify_file(member, suffixes) for member in _sort_visible_files(members)]
        yield from entries or [ListedFile(file, "the archive is empty")]


def _sort_visible_files(files: list[File]) -> list[File]:
    visible_files = (file for file in files if not _HIDDEN_FILE.search(file.name))
    return sorted(visible_files, key=lambda file: get_natural_sort_key(file.name))


def _classify_file(file: File, suffixes: Collection[str]) -> ListedFile:
    if file.suffix not in suffixes:
        return ListedFile(file, f"its suffix is none of {', '.join(sorted(suffixes))}")
    if _DOCUMENTATION_FILE.search(file.name):
        return ListedFile(file, "a README or licence is read only if its own path is passed")
    return ListedFile(file)


def get_natural_sort_key(name: str) -> str:
    """Return a key that compares digit sequences numerically, so that 9 sorts before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name) + "\0" + name
