from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from hero_data import InputError, load_detector, open_corpus
from hero_data.corpus.directory import lock_corpus_directory
from hero_data.corpus.writer import publish_corpus
from hero_data.detector.artifact import open_model
from hero_data.detector.recipe import load_recipe
from hero_data.labels import LabelInfo
from hero_data.training.balancing import balance_classes, compute_group_weights
from hero_data.training.plan import plan_training
from tests.tiny import make_corpus, make_row, make_rows

CUSTOM_LABELS = {
    "human": LabelInfo("human"),
    "drafted": LabelInfo("generated"),
    "shortened": LabelInfo("edited", "drafted"),
    "simplified": LabelInfo("edited", "human"),
    "translated_de": LabelInfo("translated", "human"),
    "translated_ja": LabelInfo("translated", "human"),
}


def make_custom_corpus(location, infos):
    rows = [
        replace(row, id=row.id + label, label=label, spans=())
        for label in infos
        for row in make_rows(["human" if label == "human" else "generated"], train=2, validation=1)
    ]
    with lock_corpus_directory(location) as directory:
        return publish_corpus(directory, rows, {"name": "custom", "labels": infos})


def test_hero_derives_classes_groups_and_flags_from_kinds(command, backbone, tmp_path):
    make_custom_corpus(tmp_path / "corpus", CUSTOM_LABELS)
    arguments = ["--out", tmp_path / "model", "--backbone", backbone, "--epochs", 1]
    assert command("train", tmp_path / "corpus", *arguments).status == 0
    metadata = open_model(tmp_path / "model").metadata
    assert metadata.classes == list(CUSTOM_LABELS) and metadata.kinds["shortened"] == "generated"
    assert {
        name: [c for c in group if c in CUSTOM_LABELS] for name, group in metadata.recipe.groups.items()
    } == {
        "generated": ["drafted", "shortened"],
        "edited": ["simplified"],
        "translated": ["translated_de", "translated_ja"],
    }
    assert load_detector(tmp_path / "model").flagged_classes == ["drafted", "shortened"]


@pytest.mark.parametrize(
    ("recipe", "expected"),
    [("distilbert-4", ["human", "generated", "paraphrased", "translated"]), ("span", ["human", "machine"])],
)
def test_recipe_maps_custom_labels_by_kind(tmp_path, recipe, expected):
    corpus = make_custom_corpus(tmp_path, CUSTOM_LABELS)
    assert plan_training([corpus], load_recipe(recipe), None, 0).classes == expected


def test_hero_resolves_to_settings_of_format_1():
    stored = open_model(Path(__file__).parents[1] / "fixtures/format-1/model").metadata.recipe
    resolved = load_recipe("hero").resolve_labels()
    assert (list(resolved.labels.items()), resolved.groups) == (list(stored.labels.items()), stored.groups)


def test_plan_rejects_label_with_two_kinds(tmp_path):
    first = make_custom_corpus(tmp_path / "first", CUSTOM_LABELS)
    second = make_custom_corpus(
        tmp_path / "second", {"human": LabelInfo("human"), "drafted": LabelInfo("edited")}
    )
    with pytest.raises(InputError, match="`drafted` has the kind `edited`"):
        plan_training([first, second], load_recipe("hero"), None, 0)


def test_train_keeps_shared_article_in_one_split(command, backbone, tmp_path):
    rows = make_rows(["human", "generated"], train=4, validation=2)
    ids = [row.source_id for row in rows[::2]]
    moved = {ids[0]: "test", ids[1]: "validation", ids[2]: "train", ids[4]: "train", ids[5]: "test"}
    other_rows = [replace(row, split=moved[row.source_id]) for row in rows if row.source_id in moved]
    other_rows += [extra_row := make_row(0, "train", "paraphrased", source="city")]
    corpora = [make_corpus(tmp_path / "a", rows, "a"), make_corpus(tmp_path / "b", other_rows, "b")]
    arguments = ["--out", tmp_path / "model", "--backbone", backbone, "--recipe", "distilbert", "--epochs", 1]
    assert command("train", *corpora, corpora[0], *arguments).status == 0
    model = open_model(tmp_path / "model")
    articles = sorted(zip(*model.read_table("articles.parquet").to_pydict().values(), strict=True))
    expected = dict.fromkeys([ids[2], ids[3], extra_row.source_id], "train")
    assert articles == sorted((expected | dict.fromkeys([ids[1], ids[4]], "validation")).items())
    assert (model.metadata.corpus.name, model.metadata.corpus.sources) == ("a + b", ["city", "town"])


def test_plan_groups_rows_by_source_and_generator(tmp_path):
    keys = [
        ("human", None, "town"),
        ("generated", "a", "town"),
        ("generated", "b", "town"),
        ("generated", "a", "city"),
    ]
    rows = [
        make_row(i, "train", label, name, source=source) for label, name, source in keys for i in range(2)
    ]
    corpus = open_corpus(make_corpus(tmp_path, rows + make_rows(["human"], validation=1)))
    index = plan_training([corpus], load_recipe("span"), None, 0).index_rows("train")
    assert np.bincount(index.groups).tolist() == [2] * 4 and sorted(np.bincount(index.sources)) == [2, 6]


def test_weights_balance_groups_and_classes():
    groups, targets = np.repeat([0, 1, 2], [100, 400, 4]), np.repeat([0, 1], [100, 404])
    weights = balance_classes(targets, compute_group_weights(groups, np.ones(504)))
    assert np.bincount(groups, weights) == pytest.approx([252, 252 * 20 / 22, 252 * 2 / 22])
