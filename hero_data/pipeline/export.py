"""A copy of a corpus with only its publishable files, in a directory, on object storage or on the Hub."""

import re
import shutil
import tempfile
from contextlib import suppress

import yaml
from huggingface_hub import DatasetCard
from upath import UPath

from hero_data.corpus.card import render_dataset_card
from hero_data.corpus.directory import MARKER_FILE, METADATA_FILE
from hero_data.corpus.predecessor import find_predecessor, get_origin
from hero_data.corpus.reader import Corpus, open_corpus
from hero_data.corpus.verify import verify_corpus
from hero_data.corpus.writer import list_corpus_files
from hero_data.errors import CorruptFileError, InputError
from hero_data.runtime import documents, output_directory, storage
from hero_data.runtime.documents import AUDIT_FILE, CARD_FILE, REPORT_FILE
from hero_data.runtime.hub_repository import open_dataset_repository
from hero_data.runtime.storage import Location

STAGING_DIRECTORY = ".unfinished-export"


def export_corpus(
    corpus: Location, out: Location, *, public: bool = False, overwrite: bool = False
) -> Corpus:
    """Verify `corpus`, copy its publishable files to `out`, and return the copy.

    `out` is new or empty, or has an export of the same manifest or imported file, or any if `overwrite`.
    A repository `hf://datasets/OWNER/NAME` that does not exist is created, as private unless `public`.
    """
    directory = storage.resolve_location(out)
    if public and directory.protocol != "hf":
        raise InputError(f"{out}: --public applies only to hf://datasets/OWNER/NAME.")
    source = verify_corpus(corpus)
    if source.metadata.get("versions", {}).get("hero-data") == "0.1.0":
        raise InputError(
            f"{source.directory}: was written by hero-data 0.1.0, which recorded local paths, server "
            "addresses and every column of a malformed record. Build or import it again, then export it."
        )
    if directory.protocol == "hf":
        _export_to_hub(source, str(directory), public, overwrite)
    else:
        _export_to_directory(source, directory, overwrite)
    return Corpus(directory, source.metadata)


def _export_to_directory(source: Corpus, directory: UPath, overwrite: bool) -> None:
    output_directory.recover_result(directory)
    # Locking creates a file, so a foreign directory must be refused first.
    _list_replaceable_files(source, directory, overwrite)
    with output_directory.lock_output_directory(directory):
        old_names = _list_replaceable_files(source, directory, overwrite)
        staging_directory = directory / STAGING_DIRECTORY
        storage.remove_directory(staging_directory)
        try:
            new_names = _stage_files(source, staging_directory)
            output_directory.commit_result(staging_directory, new_names, old_names)
        finally:
            output_directory.discard_staged_result(staging_directory)


def _export_to_hub(source: Corpus, url: str, public: bool, overwrite: bool) -> None:
    with open_dataset_repository(url, public) as repository, tempfile.TemporaryDirectory() as staging_path:
        old_names = _list_replaceable_files(source, UPath(url), overwrite)
        new_names = _stage_files(source, UPath(staging_path))
        repository.commit_files(staging_path, new_names, old_names, f"Export corpus {source.fingerprint}")


def _list_replaceable_files(source: Corpus, directory: UPath, overwrite: bool) -> list[str]:
    """Return the files of the export in `directory`, or raise `InputError` if it must not be written to."""
    directory.fs.invalidate_cache()
    if (directory / MARKER_FILE).exists():
        raise InputError(
            f"{directory}: is the output directory of a build or an import, so it was not modified. "
            "Choose a new or empty directory for the export."
        )
    predecessor = None
    with suppress(CorruptFileError):
        predecessor = open_corpus(directory) if (directory / METADATA_FILE).is_file() else None
    has_result = bool(predecessor) or (directory / STAGING_DIRECTORY).exists()
    output_directory.validate_output_directory(directory, "export", has_result)
    if predecessor and not overwrite:
        find_predecessor(directory, *get_origin(source))
    names = list_corpus_files(directory) if predecessor else []
    if predecessor and CARD_FILE not in names and (directory / CARD_FILE).exists():
        raise InputError(
            f"{directory / CARD_FILE}: was edited, and must be replaced because it lists the shards. "
            f"Move it to {source.directory / CARD_FILE}, from which export takes the card."
        )
    return names


def _stage_files(source: Corpus, staging_directory: UPath) -> list[str]:
    """Write the publishable files of `source`, and return their names, with corpus.json last."""
    names = [shard["path"] for shard in source.metadata["shards"]]
    names += documents.list_generated_documents(source.directory, REPORT_FILE, AUDIT_FILE)
    for name in names:
        with (
            (source.directory / name).open("rb") as file,
            storage.write_atomically(staging_directory / name) as copy,
        ):
            shutil.copyfileobj(file, copy)
    storage.write_text(staging_directory / CARD_FILE, _read_card(source))
    storage.write_json(staging_directory / METADATA_FILE, source.metadata)
    return [*names, CARD_FILE, METADATA_FILE]


def _read_card(source: Corpus) -> str:
    """Return the signed card. One that the user edited gets the current list of shards."""
    path = source.directory / CARD_FILE
    if CARD_FILE in documents.list_generated_documents(source.directory, CARD_FILE):
        return path.read_bytes().decode()
    generated_text = render_dataset_card(source)
    try:
        text = path.read_text("utf-8-sig") if path.exists() else generated_text
        card = DatasetCard(re.sub(r"\n<!-- hero-data sha256:\w+ -->", "", text))
    except (ValueError, yaml.YAMLError) as error:
        raise InputError(f"{path}: expected UTF-8 text with YAML front matter ({error}).") from error
    card.data["configs"] = DatasetCard(generated_text).data["configs"]
    return documents.sign_document(str(card))
