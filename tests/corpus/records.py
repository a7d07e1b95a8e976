"""Records for small test corpora."""

from hero_data.corpus.directory import lock_corpus_directory
from hero_data.corpus.schema import Reject, Row
from hero_data.corpus.writer import publish_corpus

REJECT = Reject(
    id="reject",
    source_id=None,
    original_id="9",
    source="town",
    split=None,
    title=None,
    label="human",
    reason="empty",
    detail="line 9",
    raw_text="",
)


def make_row(index, split="train", **overrides):
    identity = {"id": f"row{index}", "source_id": f"article{index}", "original_id": "1", "source": "town"}
    texts = {"title": "Title", "text": f"Text {index}.", "raw_text": f"Raw {index}."}
    return Row(**identity | texts | {"split": split, "label": "human"} | overrides)


def write_corpus(out, records, **provenance):
    with lock_corpus_directory(out) as directory:
        return publish_corpus(directory, records, {"name": "town", **provenance})
