"""The guard of every output directory: what a command may replace there, and how it replaces it.

A result is written to a staging directory. A journal then lists the files to remove and to move. Before the
journal exists the previous result is intact, and afterwards any command can complete the replacement.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel, Field
from upath import UPath

from hero_data.errors import InputError
from hero_data.runtime import storage
from hero_data.runtime.directory_lock import LEASE_FILE, LOCK_FILE, lock_directory
from hero_data.runtime.storage import RelativePath

JOURNAL_FILE, JOURNAL_VERSION = ".hero-data-journal", 1
# File managers and Git hosts create these in a directory that its user considers empty.
IGNORED_FILE_NAMES = {".DS_Store", "Thumbs.db", "desktop.ini", ".gitkeep", ".gitattributes", "lost+found"}


class Journal(BaseModel):
    """The paths of `move` are relative to `staging` before the move, and to the output directory after it."""

    format_version: int = JOURNAL_VERSION
    staging: RelativePath
    remove: list[RelativePath]
    move: list[RelativePath] = Field(min_length=1)


def validate_output_directory(directory: UPath, result_kind: str, has_result: bool) -> None:
    """Raise `InputError` unless `directory` is absent or empty, or has a result of this kind."""
    directory.fs.invalidate_cache()
    if directory.is_file():
        raise InputError(f"{directory}: is a file. Choose a new or empty directory for the {result_kind}.")
    if has_result or not directory.exists():
        return
    names = {path.name for path in directory.iterdir() if path.suffix != storage.TEMPORARY_SUFFIX}
    if names := names - IGNORED_FILE_NAMES - {LOCK_FILE, LEASE_FILE}:
        raise InputError(
            f"{directory}: contains `{min(names)}` and is not a hero-data {result_kind}, so it was not "
            "modified. Choose a new or empty directory."
        )


def validate_targets(directory: UPath, names: Iterable[str], replaceable_names: Collection[str]) -> None:
    """Raise `InputError` if one of `names` exists in `directory` and is not among `replaceable_names`."""
    for name in names:
        if name not in replaceable_names and (directory / name).exists():
            raise InputError(
                f"{directory / name}: is corrupt or was not written by this command, so it was not "
                "modified. Move it, or choose another directory."
            )


@contextmanager
def lock_output_directory(directory: UPath) -> Iterator[None]:
    """Exclude other processes from `directory`, and complete a replacement that was interrupted."""
    storage.make_directory(directory)
    with lock_directory(directory):
        _replay_journal(directory)
        yield


def recover_result(directory: UPath) -> None:
    """Complete the replacement of the result in `directory`, if one was interrupted."""
    directory.fs.invalidate_cache()
    if (directory / JOURNAL_FILE).is_file():
        with lock_directory(directory):
            _replay_journal(directory)


def commit_result(staging_directory: UPath, new_names: Sequence[str], old_names: Collection[str]) -> None:
    """Replace the files `old_names` of the parent of `staging_directory` with its files `new_names`.

    The last of `new_names` marks a complete result: it is removed first and moved last, so that no reader
    sees files of both results. The caller holds the lock of the parent. Removes `staging_directory`.
    """
    directory = staging_directory.parent
    directory.fs.invalidate_cache()
    validate_targets(directory, new_names, old_names)
    for name in new_names:
        storage.sync_file(staging_directory / name)
    obsolete_names = sorted(set(old_names) - set(new_names))
    journal = Journal(staging=staging_directory.name, remove=obsolete_names, move=list(new_names))
    storage.write_json(directory / JOURNAL_FILE, journal.model_dump())
    _replay_journal(directory)


def discard_staged_result(staging_directory: UPath) -> None:
    """Remove `staging_directory`, unless its files are committed and wait to be moved."""
    staging_directory.fs.invalidate_cache()
    if not (staging_directory.parent / JOURNAL_FILE).exists():
        storage.remove_directory(staging_directory)


def _replay_journal(directory: UPath) -> None:
    """Idempotent, so it can itself be interrupted at any point."""
    path = directory / JOURNAL_FILE
    directory.fs.invalidate_cache()
    if not path.exists():
        return
    journal = storage.parse_stored(Journal, storage.read_versioned_json(path, JOURNAL_VERSION), path)
    staging_directory, marker_name = directory / journal.staging, journal.move[-1]
    if (staging_directory / marker_name).exists():
        for name in (marker_name, *journal.remove):
            _remove_file(directory, name)
        storage.sync_directory(directory)
        for name in journal.move:
            if (staging_directory / name).exists():
                storage.move_file(staging_directory / name, directory / name)
    storage.remove_directory(staging_directory)
    storage.remove_file(path)
    storage.sync_directory(directory)


def _remove_file(directory: UPath, name: str) -> None:
    """Also remove the subdirectories of `directory` that become empty."""
    storage.remove_file(directory / name)
    if storage.is_local(directory):
        with suppress(OSError):
            for parent in Path(name).parents[:-1]:
                Path(directory.path, parent).rmdir()
