"""The output directory of a corpus."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from upath import UPath

from hero_data.errors import CorruptFileError
from hero_data.runtime.output_directory import lock_output_directory, validate_output_directory
from hero_data.runtime.storage import Location, make_directory, read_versioned_json, resolve_location
from hero_data.sources import article_store

FORMAT_VERSION = 2
MARKER_FILE = ".hero-data"
METADATA_FILE = "corpus.json"


def validate_corpus_directory(directory: UPath) -> None:
    """Raise `InputError` if `directory` contains other files, or a corpus of a newer format."""
    directory.fs.invalidate_cache()
    validate_output_directory(directory, "corpus", (directory / MARKER_FILE).is_file())
    index_path = directory / article_store.DIRECTORY_NAME / article_store.INDEX_NAME
    versions = {directory / METADATA_FILE: FORMAT_VERSION, index_path: article_store.FORMAT_VERSION}
    for path, max_version in versions.items():
        with suppress(FileNotFoundError, CorruptFileError):
            read_versioned_json(path, max_version)


@contextmanager
def lock_corpus_directory(out: Location) -> Iterator[UPath]:
    directory = resolve_location(out)
    validate_corpus_directory(directory)
    make_directory(directory)
    if not (directory / MARKER_FILE).exists():
        (directory / MARKER_FILE).touch()
    with lock_output_directory(directory):
        yield directory
