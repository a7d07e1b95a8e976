"""The directory that a model is trained into. A previous model is usable until the new one is complete."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hero_data.detector import artifact
from hero_data.detector.artifact import METADATA_FILE, STAGING_DIRECTORY, TRAINING_DIRECTORY, Model
from hero_data.errors import CorruptFileError, InputError
from hero_data.runtime import output_directory, storage
from hero_data.runtime.storage import resolve_location

TABLE_FILES = (artifact.ARTICLES_FILE, artifact.CALIBRATION_FILE)
DIGEST_FILE = f"{TRAINING_DIRECTORY}/run"


def find_finished_model(directory: Path, run_digest: str, overwrite: bool) -> Model | None:
    """Return the model if this run has finished. Raise `InputError` if `directory` has other contents."""
    location = resolve_location(directory)
    output_directory.recover_result(location)
    output_directory.validate_output_directory(location, "model", _has_model(directory))
    if (directory / METADATA_FILE).exists():
        try:
            if artifact.read_model_metadata(directory).run_digest == run_digest:
                return artifact.open_model(directory)
        except CorruptFileError:
            if not overwrite:
                raise
    _validate_replacement(directory, run_digest, overwrite)
    return None


@contextmanager
def stage_model(
    directory: Path, run_digest: str, network_names: list[str], overwrite: bool
) -> Iterator[Path]:
    """Yield the directory to train in, which retains this run's checkpoints if the block fails.

    When the block completes, the model in that directory replaces the one in `directory`.
    """
    location, staging_directory = resolve_location(directory), directory / STAGING_DIRECTORY
    with output_directory.lock_output_directory(location):
        _validate_replacement(directory, run_digest, overwrite)
        _migrate_unfinished_run(directory)
        if (old_names := _list_model_files(directory)) is not None:
            entry_names = {name.partition("/")[0] for name in old_names}
            output_directory.validate_targets(location, [*network_names, *TABLE_FILES], entry_names)
        if _read_digest(staging_directory) != run_digest:
            # The digest goes first, so that a partly removed run is never resumed.
            (staging_directory / DIGEST_FILE).unlink(missing_ok=True)
            storage.remove_directory(location / STAGING_DIRECTORY)
            storage.write_text(location / STAGING_DIRECTORY / DIGEST_FILE, run_digest)
        yield staging_directory
        new_names = [*artifact.read_model_metadata(staging_directory).checksums, METADATA_FILE]
        old_names = new_names if old_names is None else old_names
        output_directory.commit_result(location / STAGING_DIRECTORY, new_names, old_names)


def _has_model(directory: Path) -> bool:
    """Another program's `detector.json` does not make `directory` a model."""
    if (directory / STAGING_DIRECTORY).is_dir() or (directory / DIGEST_FILE).is_file():
        return True
    if not (directory / METADATA_FILE).is_file():
        return False
    return _list_model_files(directory) is not None or any((directory / n).is_file() for n in TABLE_FILES)


def _validate_replacement(directory: Path, run_digest: str, overwrite: bool) -> None:
    unfinished_digest = _read_digest(directory / STAGING_DIRECTORY) or _read_digest(directory)
    if not overwrite and (
        (directory / METADATA_FILE).exists() or unfinished_digest not in (None, run_digest)
    ):
        raise InputError(
            f"{directory}: contains a model with a different corpus or settings. Choose another directory, "
            "or pass --overwrite to replace it."
        )


def _list_model_files(directory: Path) -> list[str] | None:
    """Return the files of the finished model, or None if its metadata is corrupt."""
    if not (directory / METADATA_FILE).exists():
        return []
    try:
        metadata = artifact.read_model_metadata(directory)
    except CorruptFileError:
        return None
    # Release 0.1.0 also recorded the checksums of a user's directory whose name starts with `expert-`.
    network_names = {network.directory_name for network in metadata.networks}
    network_files = [name for name in metadata.checksums if name.partition("/")[0] in network_names]
    return [*network_files, *TABLE_FILES, METADATA_FILE]


def _migrate_unfinished_run(directory: Path) -> None:
    """Release 0.1.0 trained directly in `directory`."""
    if not (directory / DIGEST_FILE).is_file() or (directory / METADATA_FILE).exists():
        return
    started_names = {path.stem for path in (directory / TRAINING_DIRECTORY).glob("expert-*")}
    (directory / STAGING_DIRECTORY).mkdir(exist_ok=True)
    for path in list(directory.iterdir()):
        if path.name in (*started_names, *TABLE_FILES) or re.fullmatch(r"expert-\d+", path.name):
            path.move_into(directory / STAGING_DIRECTORY)
    (directory / TRAINING_DIRECTORY).move_into(directory / STAGING_DIRECTORY)


def _read_digest(directory: Path) -> str | None:
    path = directory / DIGEST_FILE
    return path.read_text(errors="replace") if path.is_file() else None
