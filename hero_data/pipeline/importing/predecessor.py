"""Whether an import reads the same file as the one whose corpus it would replace."""

from collections.abc import Iterable, Iterator

from hero_data.corpus.predecessor import create_replacement_error
from hero_data.corpus.reader import Corpus
from hero_data.corpus.schema import CorpusRecord

SAMPLE_ROW_COUNT = 100  # per split


def require_same_file(
    records: Iterable[CorpusRecord], location_digest: str, predecessor: Corpus
) -> Iterator[CorpusRecord]:
    """Yield `records`, then raise `InputError` if their file only has the name of that of `predecessor`.

    A file is the same if it has the same location, or most of the texts: it may have been moved or copied.
    """
    missing_texts: set[str] = set()
    if predecessor.metadata["imported"].get("location_digest") != location_digest:
        for split in predecessor.splits:
            table = predecessor.rows(split).head(SAMPLE_ROW_COUNT, columns=["raw_text"])
            missing_texts.update(table["raw_text"].to_pylist())
    sample_size = len(missing_texts)
    for record in records:
        missing_texts.discard(record.raw_text)
        yield record
    if 2 * len(missing_texts) > sample_size:
        raise create_replacement_error(predecessor)
