import csv
import json
from dataclasses import replace
from random import Random

import pytest

from hero_data import InputError, evaluate_detector, run_experiment, train_detector, write_submission
from hero_data.corpus.directory import lock_corpus_directory
from hero_data.corpus.postprocessing import Postprocessor
from hero_data.corpus.writer import publish_corpus
from hero_data.detection import submission
from hero_data.detection.predictor import Detector
from hero_data.detector.ensemble import Ensemble
from hero_data.detector.inputs import preprocess_text
from hero_data.detector.recipe import load_recipe
from hero_data.text.attacks import ATTACKS
from tests.tiny import generate_text, make_classifier, make_corpus, make_row

# Each generator uses the marker word of one label.
GENERATOR_LABELS = {"Alpha": "generated", "beta": "humanized", "gamma": "paraphrased"}
REVERSIBLE_ATTACKS = ["homoglyph", "zero_width_space", "whitespace", "insert_paragraphs"]


def generate_article_rows(index, split, generators):
    yield make_row(index, split, "human", word_count=64)
    for name in generators:
        yield replace(
            make_row(index, split, GENERATOR_LABELS[name], name, word_count=64),
            label="generated",
            extent=None,
        )


@pytest.fixture(scope="module")
def raid(tmp_path_factory):
    """Verbatim, like an imported RAID. gamma is not in `train`."""
    rows = [row for n in range(24) for row in generate_article_rows(n, "train", ["Alpha", "beta"])]
    rows += [
        row
        for n in range(60)
        for row in generate_article_rows(n, "validation", GENERATOR_LABELS if n < 4 else [])
    ]
    test_rows = [row for n in range(20) for row in generate_article_rows(n, "test", GENERATOR_LABELS)]
    postprocessor = Postprocessor(seed=0, labels={}, match_lengths=False, verbatim=True)
    rows += postprocessor.apply_to_article(test_rows, "", REVERSIBLE_ATTACKS)
    rows += [make_row(0, "train", "human", word_count=64, attack="number")]
    with lock_corpus_directory(tmp_path_factory.mktemp("raid")) as directory:
        return publish_corpus(directory, rows, {"name": "raid", "imported": {"verbatim": True}}).directory


@pytest.fixture(scope="module")
def generator_model(raid, backbone, tmp_path_factory):
    options = {"backbone": backbone, "learning_rate": 0.01, "epochs": 4, "device": "cpu"}
    return train_detector(raid, tmp_path_factory.mktemp("mw"), "leidos-mw", **options)


@pytest.fixture
def test_file(tmp_path):
    path = tmp_path / "test.csv"
    texts = [generate_text("generated" if n % 2 else "human", 64, n) for n in range(9)] + [""]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("id", "generation"), *((f"row-{n}", t) for n, t in enumerate(texts))])
    return path


def test_leidos_recipes_differ_only_in_classes_and_weights():
    recipes = {name: load_recipe(f"leidos-{name}") for name in ("bc", "bw", "mc", "mw")}
    for name, recipe in recipes.items():
        assert (recipe.by_generator, recipe.balance_classes) == (name[0] == "m", name[1] == "w")
        assert (
            recipe.apply_overrides(name="leidos-bc", by_generator=False, balance_classes=False)
            == recipes["bc"]
        )


def test_train_uses_generator_classes_and_attacked_rows(generator_model):
    assert generator_model.metadata.corpus.row_counts == {"human": 25, "Alpha": 24, "beta": 24}


def test_detector_names_generator_only_when_flagged(generator_model):
    texts = [generate_text(label, 80, "new") for label in ("generated", "humanized", "human")]
    predictions = list(Detector(generator_model.directory).predict_texts(texts))
    assert [(entry.flagged, entry.generator) for entry in predictions] == [
        (True, "Alpha"),
        (True, "beta"),
        (False, None),
    ]
    assert predictions[0].tokens == 80 + 10 + 2, "a verbatim model drops no sentence"


def test_evaluate_is_invariant_to_character_attacks(command, generator_model, raid, tmp_path):
    result = command("evaluate", generator_model.directory, raid, "--out", tmp_path / "a", "--samples", 10)
    assert result.status == 0 and "zero_width_space" in result.out and "no class for gamma" in result.err
    results = json.loads((tmp_path / "a" / "metrics.json").read_text())
    raid_results = results["raid"]
    assert all(
        raid_results["by_attack"][name] == raid_results["by_attack"]["none"] for name in REVERSIBLE_ATTACKS
    )
    assert raid_results["fixed_threshold"]["origin"] == "validation"
    assert raid_results["without_attacks"]["by_generator"]["Alpha"]["fixed_tpr"] == 1
    assert results["pooled"]["seen"]["confusion"] == [[20, 0, 0], [0, 20, 0], [0, 0, 20]]
    reevaluated = evaluate_detector(
        tmp_path / "a" / "scores.parquet", raid, tmp_path / "b", samples=0, report=False
    )
    assert reevaluated["classes"] == results["classes"] and reevaluated["map"] == results["map"]


@pytest.mark.parametrize("attack", ["homoglyph", "zero_width_space"])
def test_preprocessing_removes_attacked_preamble(model, attack):
    text = f"Sure! Here is the article:\n\nMr. Smith met Dr. Jones. {generate_text('generated', 80)}"
    clean, attacked = Detector(model.directory).predict_texts(
        [text, "".join(ATTACKS[attack](text, Random(0)))]
    )
    assert replace(attacked, id=clean.id) == clean


def test_submission_writes_ids_in_order_without_overwriting(command, generator_model, test_file, tmp_path):
    arguments = ["submission", generator_model.directory, test_file, "--out", tmp_path / "predictions.json"]
    assert command(*arguments).status == 0
    scores = json.loads((tmp_path / "predictions.json").read_text())
    assert [list(entry) for entry in scores] == [["id", "score"]] * 10
    assert [(entry["id"], entry["score"] > 0.5) for entry in scores[:9]] == [
        (f"row-{n}", n % 2 == 1) for n in range(9)
    ]
    assert {path.name for path in tmp_path.iterdir()} == {"test.csv", "predictions.json"}
    assert "not modified" in command(*arguments).err


@pytest.mark.parametrize(("edit", "rescored_count"), [("", 5), ("row-2,", 8)])
def test_submission_resumes_until_first_changed_text(
    generator_model, test_file, tmp_path, monkeypatch, edit, rescored_count
):
    score_prefixes, scored_texts = Ensemble.score_prefixes, []

    def score_until_interrupt(ensemble, texts):
        scored_texts.extend(texts)
        if len(scored_texts) == 7 and not is_resumed:
            raise KeyboardInterrupt
        return score_prefixes(ensemble, texts)

    monkeypatch.setattr(submission, "CHUNK_SIZE", 1)
    monkeypatch.setattr(Ensemble, "score_prefixes", score_until_interrupt)
    is_resumed = False
    with pytest.raises(KeyboardInterrupt):
        write_submission(generator_model.directory, test_file, tmp_path / "a.json")
    (journal,) = tmp_path.glob("*.partial")
    journal.write_bytes(journal.read_bytes()[:-1])
    test_file.write_text(test_file.read_text().replace(edit, edit and f"{edit}Town "))
    is_resumed, scored_texts[:] = True, []
    write_submission(generator_model.directory, test_file, tmp_path / "a.json")
    assert len(scored_texts) == rescored_count
    write_submission(generator_model.directory, test_file, tmp_path / "b.json")
    assert (tmp_path / "a.json").read_text() == (tmp_path / "b.json").read_text()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("generation\nA text.\n", "line 2: has no `id`"),
        ("id,generation\n1,\n2, \n", "every row is empty"),
        ("id,text\n1,A text.\n", "Expected generation"),
        ("id,generation\n1,A text.\n1,Another.\n", "Duplicate id `1`"),
        ("id,generation\n1,A text,and more\n", "needs a score for every row"),
    ],
)
def test_submission_rejects_invalid_file(generator_model, test_file, tmp_path, content, message):
    test_file.write_text(content)
    with pytest.raises(InputError, match=message):
        write_submission(generator_model.directory, test_file, tmp_path / "a.json")


def test_submission_accepts_options_that_its_errors_name(command, generator_model, tmp_path):
    (tmp_path / "test.dat").write_text("id;Body\n1;The town.\n")
    options = ["--format", "csv", "--delimiter", ";", "--text-column", "Body", "--out", tmp_path / "a.json"]
    assert command("submission", generator_model.directory, tmp_path / "test.dat", *options).status == 0
    assert [entry["id"] for entry in json.loads((tmp_path / "a.json").read_text())] == ["1"]


def test_leidos_experiments_run(raid, backbone, tmp_path):
    options = {"backbone": backbone, "epochs": 1, "limit": 8, "samples": 0}
    table = run_experiment("leidos", raid, tmp_path / "out", off_the_shelf=False, **options)["recipes"]
    assert list(table) == ["leidos-bc", "leidos-bw", "leidos-mc", "leidos-mw"]
    assert all(
        entry["tpr"] == entry["tpr_with_attacks"] == entry["by_attack"]["homoglyph"]
        for entry in table.values()
    )
    assert (tmp_path / "out" / "report.html").read_text().count("<img") == 4
    with pytest.raises(InputError, match="--test-corpus"):
        run_experiment("leidos-cross-domain", raid, tmp_path / "cross", **options)
    rows = [make_row(n, "test", label, source="farm") for n in range(20) for label in ("human", "generated")]
    test_corpus = make_corpus(tmp_path / "other", rows, "other")
    results = run_experiment(
        "leidos-cross-domain", raid, tmp_path / "cross", test_corpus=test_corpus, **options
    )
    assert list(results["recipes"]["leidos-mw"]["by_domain"]) == ["farm"]


def test_experiment_includes_pretrained_classifier(command, raid, backbone, tmp_path):
    make_classifier(tmp_path / "pretrained", ["a", "b"])
    (tmp_path / "grid.yaml").write_text(
        "name: grid\nview: raid\nrecipes: [leidos-bc]\n"
        "off_the_shelf: [{name: od, model: pretrained, human_label: b}]"
    )
    options = ["--backbone", backbone, "--epochs", 1, "--limit", 8, "--samples", 0]
    result = command("experiment", tmp_path / "grid.yaml", raid, "--out", tmp_path / "out", *options)
    assert [line.split()[0] for line in result.out.splitlines()[2:4]] == ["leidos-bc", "od"]


def test_submission_scores_uncleaned_text_when_cleaning_empties_it(model, test_file, tmp_path):
    rows = [f"{label},{generate_text(label, 8)}" for label in ("human", "generated")]
    test_file.write_text("\n".join(["id,generation", *rows]))
    write_submission(model.directory, test_file, tmp_path / "a.json")
    human, generated = json.loads((tmp_path / "a.json").read_text())
    assert preprocess_text(generate_text("human", 8), skip_cleaning=False) == ""
    assert human["score"] < generated["score"]
