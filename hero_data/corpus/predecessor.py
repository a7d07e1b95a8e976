"""Whether a build or an import may replace the finished corpus in its output directory."""

from upath import UPath

from hero_data.corpus.directory import METADATA_FILE
from hero_data.corpus.reader import Corpus, open_corpus
from hero_data.errors import InputError


def find_predecessor(directory: UPath, key: str, name: str) -> Corpus | None:
    """Return the finished corpus in `directory`, or raise `InputError` if another input produced it.

    `key` and `name` are `manifest` and the name of a manifest, or `imported` and the name of a file.
    """
    if not (directory / METADATA_FILE).exists():
        return None
    corpus = open_corpus(directory)
    if get_origin(corpus) != (key, name):
        raise create_replacement_error(corpus)
    return corpus


def create_replacement_error(corpus: Corpus) -> InputError:
    key, name = get_origin(corpus)
    origin = "imported from another file" if key == "imported" else "built from another manifest"
    return InputError(
        f"{corpus.directory}: contains a corpus that was {origin}, `{name}`, so it was not modified. "
        "Choose another directory, or pass --overwrite to replace it."
    )


def get_origin(corpus: Corpus) -> tuple[str, str]:
    if "imported" in corpus.metadata:
        return "imported", corpus.metadata["imported"].get("file", "")
    return "manifest", corpus.metadata["name"]
