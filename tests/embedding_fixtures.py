"""Embedding models for the gates: a tiny one, so that no test needs the network, and the real one."""

import os
from functools import partial
from string import ascii_lowercase

import numpy as np
import pytest

from hero_data.manifest.gates import DEFAULT_EMBEDDING_MODEL, EMBEDDING_MODEL_VARIABLE


@pytest.fixture(scope="session", autouse=True)
def tiny_embedding_model(tmp_path_factory):
    """Has a random vector for each letter trigram, so it measures only spelling. Subprocesses use it too."""
    from safetensors.numpy import save_file
    from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

    directory = tmp_path_factory.mktemp("embeddings")
    trigrams = [a + b + c for a in ascii_lowercase for b in ascii_lowercase for c in ascii_lowercase]
    vocabulary = {token: index for index, token in enumerate(["[UNK]", *trigrams])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, "[UNK]"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex("[a-z]{3}"), "removed", invert=True)
    tokenizer.save(str(directory / "tokenizer.json"))
    vectors = np.random.default_rng(0).integers(-9, 10, (len(vocabulary), 128), np.int8)
    vectors[[0, vocabulary["the"], vocabulary["and"]]] = 0
    save_file({"embeddings": vectors}, directory / "model.safetensors")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(EMBEDDING_MODEL_VARIABLE, str(directory))
        yield str(directory)


@pytest.fixture(scope="session")
def tiny_embedder(tiny_embedding_model):
    from hero_data.engine.embeddings import embed_sentences

    return partial(embed_sentences, tiny_embedding_model)


@pytest.fixture(scope="session")
def real_embedder():
    from hero_data.engine.embeddings import embed_sentences

    if not os.environ.get("HERO_TEST_HUB"):
        pytest.skip("set HERO_TEST_HUB=1 to download the embedding model")
    return partial(embed_sentences, DEFAULT_EMBEDDING_MODEL)
