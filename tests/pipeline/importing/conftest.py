import json
from itertools import count

import pytest

from hero_data import import_corpus
from tests.pipeline.importing.records import read_rows_and_rejects


@pytest.fixture
def importer(tmp_path):
    """Imports JSON Lines into `corpus`, then `corpus-1` and so on, and returns the rows and rejects."""
    names = (f"corpus-{index}" if index else "corpus" for index in count())

    def import_records(records, **options):
        path = tmp_path / "data.jsonl"
        path.write_text("".join(f"{r if isinstance(r, str) else json.dumps(r)}\n" for r in records))
        return read_rows_and_rejects(import_corpus(path, tmp_path / next(names), **options).directory)

    return import_records
