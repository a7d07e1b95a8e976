import pytest

from tests.corpus.records import REJECT, make_row, write_corpus


@pytest.fixture
def corpus_directory(tmp_path):
    write_corpus(tmp_path / "corpus", [make_row(1), make_row(2), make_row(3, "test"), REJECT])
    return tmp_path / "corpus"
