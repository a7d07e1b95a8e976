import json
import os
import sys
from collections import Counter
from random import Random

import numpy as np
import pytest
import torch
import transformers
from safetensors.numpy import save_file

from hero_data import import_corpus, verify_corpus
from hero_data.engine.attack_models import MISSPELLING_VARIABLE, SYNONYM_VARIABLE, load_attack_functions
from hero_data.engine.word_models import WINDOW_TOKENS, CausalModel
from hero_data.manifest.gates import DEFAULT_EMBEDDING_MODEL, EMBEDDING_MODEL_VARIABLE
from hero_data.text.attacks import ATTACKS, LOCAL_MODEL_ATTACKS, apply_attack, resolve_attack_names
from hero_data.text.lexicon import PLAIN_WORD

SENTENCE = "The big ship left the harbour. "
VOCABULARY = [
    *"[PAD] [UNK] [CLS] [SEP] [MASK] . big large the ship left harbour".split(),
    *map(str, range(40)),
]


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    """Has models with random weights, and embeddings in which only `big` and `large` are similar."""
    directory = tmp_path_factory.mktemp("models")
    tokenizer = transformers.BertTokenizer(vocab={word: index for index, word in enumerate(VOCABULARY)})
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    sizes |= {"vocab_size": len(VOCABULARY), "max_position_embeddings": WINDOW_TOKENS}
    torch.manual_seed(0)
    masked_model = transformers.BertForMaskedLM(transformers.BertConfig(**sizes))
    masked_model.cls.predictions.bias.data[VOCABULARY.index("large")] = 3
    masked_model.save_pretrained(directory / "masked")
    transformers.BertLMHeadModel(transformers.BertConfig(is_decoder=True, **sizes)).save_pretrained(
        directory / "causal"
    )
    for name in ("masked", "causal", "embeddings"):
        tokenizer.save_pretrained(directory / name)
    vectors = np.eye(len(VOCABULARY), dtype=np.float32)
    vectors[VOCABULARY.index("large")] = vectors[VOCABULARY.index("big")]
    save_file({"embeddings": vectors}, directory / "embeddings/model.safetensors")
    return directory


@pytest.fixture
def tiny_models(model_directory, monkeypatch):
    monkeypatch.setenv(SYNONYM_VARIABLE, str(model_directory / "masked"))
    monkeypatch.setenv(MISSPELLING_VARIABLE, str(model_directory / "causal"))


def test_all_excludes_model_attacks():
    assert resolve_attack_names(["all"]) == tuple(ATTACKS)
    assert resolve_attack_names(["synonym", "all"]) == (*ATTACKS, "synonym")


def test_causal_model_scores_each_word_of_long_text(model_directory):
    text = SENTENCE * WINDOW_TOKENS
    scores = CausalModel(str(model_directory / "causal"), None).score_words(
        text, list(PLAIN_WORD.finditer(text))
    )
    assert len(scores) == len(text.split()) and np.isfinite(scores).all()


def test_import_applies_model_attacks_with_exact_spans(tiny_models, model_directory, tmp_path, monkeypatch):
    monkeypatch.setenv(EMBEDDING_MODEL_VARIABLE, str(model_directory / "embeddings"))
    human_text, machine_text = SENTENCE * 60, (SENTENCE * 40).strip()
    record = {"text": human_text + machine_text, "machine_start": len(human_text), "label": "continued"}
    (path := tmp_path / "a.jsonl").write_text(json.dumps(record | {"generator": "g", "split": "test"}) + "\n")
    for name in ("first", "second"):
        import_corpus(path, tmp_path / name, attacks=LOCAL_MODEL_ATTACKS)
    corpus = verify_corpus(tmp_path / "first")
    assert corpus.fingerprint == verify_corpus(tmp_path / "second").fingerprint
    rows = {row["attack"]: row for row in corpus.rows().to_table().to_pylist()}
    assert rows["synonym"]["text"] == rows[None]["text"].replace("big", "large")
    pairs = list(zip(rows[None]["text"].split(), rows["perplexity_misspelling"]["text"].split(), strict=True))
    assert sum(word != attacked for word, attacked in pairs) == len(pairs) // 5
    for row in rows.values():
        seam = row["spans"][1]["start"]
        assert row["text"][:seam].endswith(". ") and row["text"][seam:].count(".") == 40


def test_build_adds_row_for_each_model_attack(tiny_models, project):
    project.settings |= {"classes": ["human", "generated"], "attacks": ["number", *LOCAL_MODEL_ATTACKS]}
    project.build()
    rows = project.read_rows()
    assert Counter(row["attack"] for row in rows) == dict.fromkeys([None, *project.settings["attacks"]], 6)
    misspelled_texts = {row["text"] for row in rows if row["attack"] == "perplexity_misspelling"}
    assert misspelled_texts.isdisjoint(row["text"] for row in rows if row["attack"] is None)


@pytest.mark.parametrize("has_torch", [True, False])
def test_build_without_attack_model_sends_no_request(project, monkeypatch, has_torch):
    monkeypatch.setenv(SYNONYM_VARIABLE, str(project.directory))
    if not has_torch:
        monkeypatch.delitem(sys.modules, "hero_data.engine.word_models")
        monkeypatch.setitem(sys.modules, "torch", None)
    project.settings["attacks"] = ["synonym"]
    assert (SYNONYM_VARIABLE if has_torch else "`train` extra") in project.build(status=2).err
    assert not project.server.calls


@pytest.mark.skipif(not os.environ.get("HERO_TEST_HUB"), reason="set HERO_TEST_HUB=1 to download the models")
def test_default_models_replace_and_misspell_words():
    functions = load_attack_functions(LOCAL_MODEL_ATTACKS, DEFAULT_EMBEDDING_MODEL)
    text = "The largest companies in the United States of America raised their prices in the spring."
    synonyms, misspelled = (
        apply_attack(name, text, Random(0), functions=functions)[0]
        for name in ("synonym", "perplexity_misspelling")
    )
    assert "biggest" in synonyms and "raised their" in synonyms
    assert "States" not in misspelled and "largest companies" in misspelled
