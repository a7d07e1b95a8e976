import shutil

import numpy as np
import pytest

from hero_data.engine.embeddings import embed_sentences
from hero_data.errors import InputError
from tests.text.harbour import REFERENCE


@pytest.mark.parametrize("embedder_name", ["tiny_embedder", "real_embedder"])
def test_embed_sentences_returns_same_integers_in_any_batch(request, embedder_name):
    embed = request.getfixturevalue(embedder_name)
    sentences = [*REFERENCE, " "]
    vectors = embed(sentences)
    assert np.array_equal(vectors, np.rint(vectors)) and vectors[0].any() and not vectors[-1].any()
    assert np.array_equal(vectors, np.vstack([embed([sentence]) for sentence in sentences]))


def test_embed_sentences_explains_offline_setup(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(InputError, match=r"hf download .* `gates.embedding_model` or HERO_EMBEDDING_MODEL"):
        embed_sentences("example/uncached", ["It fell."])


@pytest.mark.parametrize("name", ["tokenizer.json", "model.safetensors"])
def test_embed_sentences_reports_corrupt_file(tiny_embedding_model, tmp_path, name):
    directory = shutil.copytree(tiny_embedding_model, tmp_path / "model")
    (directory / name).write_text("{")
    with pytest.raises(InputError, match="cannot parse"):
        embed_sentences(str(directory), ["It fell."])
