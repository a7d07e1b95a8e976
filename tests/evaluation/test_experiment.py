import json

import pytest

from hero_data.detector.recipe import RECIPES_DIRECTORY, load_recipe
from hero_data.errors import InputError
from hero_data.evaluation.experiment import EXPERIMENTS_DIRECTORY, load_experiment, run_experiment
from hero_data.runtime.config_loader import list_bundled_configs
from tests.paper_labels import LABELS
from tests.tiny import make_corpus, make_rows


@pytest.fixture(scope="module")
def single_article_corpus(tmp_path_factory):
    return make_corpus(tmp_path_factory.mktemp("one"), make_rows(train=1, validation=1, test=1, word_count=8))


@pytest.mark.parametrize(
    "name", [name for name in list_bundled_configs(EXPERIMENTS_DIRECTORY) if "leidos" not in name]
)
def test_bundled_experiment_runs(name, single_article_corpus, backbone, tmp_path):
    results = run_experiment(
        name, single_article_corpus, tmp_path, backbone=backbone, epochs=1, lengths=[512], samples=0
    )
    assert list(results["recipes"]) == [recipe.name for recipe in load_experiment(name).recipes]
    page = (tmp_path / "report.html").read_text()
    for recipe, recipe_results in results["recipes"].items():
        assert 0 < recipe_results["map"] <= 1 and f">{recipe}<" in page


def test_bundled_recipes_are_in_experiments_and_cover_all_labels():
    recipe_names = {
        recipe.name
        for name in list_bundled_configs(EXPERIMENTS_DIRECTORY)
        for recipe in load_experiment(name).recipes
    }
    assert recipe_names >= set(list_bundled_configs(RECIPES_DIRECTORY))
    assert all(
        tuple(load_recipe(name).resolve_labels().labels) == LABELS
        for name in list_bundled_configs(RECIPES_DIRECTORY)
    )


def test_experiment_reuses_finished_runs_and_averages_seeds(
    command, single_article_corpus, backbone, tmp_path
):
    (tmp_path / "custom.yaml").write_text(f"name: custom\nbase: distilbert\nepochs: 1\nbackbone: {backbone}")
    (tmp_path / "grid.yaml").write_text("name: grid\nrecipes: [custom.yaml]\nseeds: [1, 2]")
    arguments = [
        "experiment",
        tmp_path / "grid.yaml",
        single_article_corpus,
        "--out",
        tmp_path / "out",
        "--length",
        512,
    ]
    assert command(*arguments, "--seed", 1).status == 0
    metadata_path = tmp_path / "out/runs/custom/seed-1/model/detector.json"
    modification_time = metadata_path.stat().st_mtime_ns
    assert command(*arguments).status == 0 and metadata_path.stat().st_mtime_ns == modification_time
    custom = json.loads((tmp_path / "out/metrics.json").read_text())["recipes"]["custom"]
    assert custom["map"] == pytest.approx((custom["runs"][0]["map"] + custom["runs"][1]["map"]) / 2)


@pytest.mark.parametrize(
    ("last_recipe", "message"),
    [
        ("heor", "Did you mean `hero`"),
        ("{name: b, base: hero, guidence: 1}", "did you mean `guidance`"),
        ("{name: b, base: villain}", "no bundled recipe `villain`"),
        ("{name: b, base: hero, labels: {human: person}}", "`human: human`"),
        ("{name: b, base: hero, groups: {pair: [generated, edited]}}", "names `edited`"),
        ("{name: b, base: hero, lengths: [4096]}", "at most 514"),
        ("distilbert", "the same name"),
    ],
)
def test_experiment_validates_all_recipes_before_training(
    last_recipe, message, single_article_corpus, backbone, tmp_path
):
    (tmp_path / "grid.yaml").write_text(f"name: grid\nrecipes: [distilbert, {last_recipe}]")
    with pytest.raises(InputError, match=message):
        run_experiment(tmp_path / "grid.yaml", single_article_corpus, tmp_path / "out", backbone=backbone)
    assert not (tmp_path / "out").exists()
