from dataclasses import replace

import pytest

from tests.paper_labels import LABELS
from tests.tiny import generate_mixed_text, make_backbone, make_corpus, make_row, make_rows


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    pytest.importorskip("torch", reason="requires the `train` extra")
    return make_backbone(tmp_path_factory.mktemp("backbone"))


@pytest.fixture(scope="session")
def small_corpus(tmp_path_factory):
    return make_corpus(tmp_path_factory.mktemp("small"), make_rows(train=3, validation=1, test=3))


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """Has enough negatives for a threshold, an unseen generator, and attacked and partial-extent rows."""
    rows = make_rows(train=24, validation=4, test=12, word_count=64)
    negative_labels = [label for label in LABELS if label not in ("generated", "humanized")]
    rows += [
        make_row(index, "validation", label, word_count=64)
        for index in range(4, 70)
        for label in negative_labels
    ]
    for index in range(12):
        rows += [make_row(index, "test", label, "stranger") for label in ("generated", "humanized")]
        rows += [make_row(index, "test", "paraphrased", extent=0.2)]
        rows += [make_row(index, split, "human", attack="whitespace") for split in ("train", "test")]
    return make_corpus(tmp_path_factory.mktemp("corpus"), rows)


@pytest.fixture(scope="session")
def model(corpus, backbone, tmp_path_factory):
    from hero_data.detector.recipe import load_recipe
    from hero_data.training.train import train_detector

    recipe = load_recipe("hero").apply_overrides(
        lengths=[32, 128], backbone=backbone, learning_rate=0.01, epochs=4
    )
    return train_detector(corpus, tmp_path_factory.mktemp("model"), recipe, device="cpu")


@pytest.fixture(scope="session")
def span_recipe(backbone):
    from hero_data.detector.recipe import load_recipe

    return load_recipe("span").apply_overrides(
        lengths=[64], backbone=backbone, learning_rate=0.01, batch_size=4, epochs=3
    )


@pytest.fixture(scope="session")
def span_model(span_recipe, tmp_path_factory):
    """Is trained without mixed rows. Its classes share no word, so every sentence has a clear class."""
    from hero_data.training.train import train_detector

    rows = make_rows(["human", "generated"], word_count=96, train=30, validation=70)
    texts = [generate_mixed_text((row.label, 12), seed=row.id)[0] for row in rows]
    rows = [replace(row, text=text, raw_text=text, spans=()) for row, text in zip(rows, texts, strict=True)]
    corpus = make_corpus(tmp_path_factory.mktemp("spliced"), rows)
    return train_detector(corpus, tmp_path_factory.mktemp("span-model"), span_recipe, device="cpu")
