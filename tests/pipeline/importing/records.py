from hero_data import verify_corpus
from tests.tiny import generate_text


def create_record(article, label="human", generator=None, word_count=64, **fields):
    text = generate_text("human", word_count, f"{article} {label} {generator}")
    return {"source_id": f"a{article}", "label": label, "generator": generator, "text": text} | fields


def read_rows_and_rejects(directory):
    corpus = verify_corpus(directory)
    return corpus.rows().to_table().to_pylist(), corpus.rejects().to_table().to_pylist()
