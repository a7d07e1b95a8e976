import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import yaml

from hero_data import HeroError, InputError, train_detector
from hero_data.detector.artifact import open_model
from tests.conftest import is_alive, wait_until
from tests.tiny import make_backbone

torch = pytest.importorskip("torch", reason="requires the `train` extra")

from hero_data.training import distributed  # noqa: E402


@pytest.fixture(scope="module")
def recipe_settings(tmp_path_factory):
    """Each process draws its own dropout masks, so the backbone has no dropout."""
    config_path = Path(make_backbone(tmp_path_factory.mktemp("backbone")), "config.json")
    config = json.loads(config_path.read_text()) | {"dropout": 0.0, "seq_classif_dropout": 0.0}
    config_path.write_text(json.dumps(config))
    settings = {"name": "tiny", "backbone": str(config_path.parent), "lengths": [32]}
    return settings | {"learning_rate": 0.003, "mixed_precision": False}


@pytest.fixture
def write_recipe(recipe_settings, tmp_path):
    def write_settings(**settings):
        (path := tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe_settings | settings))
        return path

    return write_settings


def list_losses(model):
    return [epoch["loss"] for epoch in model.metadata.networks[0].epochs]


def test_two_processes_match_one_after_kill_and_resume(small_corpus, write_recipe, tmp_path, command):
    # 24 rows give a batch of 23, which splits unevenly, and a batch of 1, which leaves a process no row.
    recipe = write_recipe(base="hero", guidance=1, batch_size=23, epochs=12)
    expected = train_detector(small_corpus, tmp_path / "single", recipe, device="cpu")
    output_directory = tmp_path / "parallel"
    arguments = ["train", small_corpus, "--out", output_directory, "--recipe", recipe]
    arguments += ["--device", "cpu", "--processes", "2"]
    with subprocess.Popen([Path(sys.executable).with_name("hero-data"), *arguments]) as process:
        try:
            wait_until(lambda: any(output_directory.rglob("expert-32.safetensors")), timeout=300)
            children = psutil.Process(process.pid).children(recursive=True)
        finally:
            process.kill()
    assert len(children) >= 2
    wait_until(lambda: not any(is_alive(child.pid) for child in children))

    result = command(*arguments)
    assert result.status == 0 and "Resuming expert-32" in result.err
    assert list_losses(open_model(output_directory)) == pytest.approx(list_losses(expected), rel=1e-4)
    assert list_losses(expected)[-1] < list_losses(expected)[0]
    assert {path.name for path in output_directory.iterdir()} == {
        p.name for p in expected.directory.iterdir()
    }


def test_two_processes_match_one_with_token_head(small_corpus, write_recipe, tmp_path):
    recipe = write_recipe(base="span", batch_size=3, epochs=2)
    expected, actual = (
        train_detector(small_corpus, tmp_path / str(count), recipe, device="cpu", processes=count)
        for count in (1, 2)
    )
    assert list_losses(actual) == pytest.approx(list_losses(expected), rel=1e-4)


def fail_in_rank_one():
    if distributed.get_rank() == 1:
        raise InputError("rank 1 failed")
    distributed.average_tensor(torch.ones(1))


def test_run_processes_raises_error_of_any_rank(tmp_path):
    with pytest.raises(HeroError, match="rank 1 failed"):
        distributed.run_processes(fail_in_rank_one, 2, torch.device("cpu"), tmp_path)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(("device", "message"), [("cuda:0", "CUDA_VISIBLE"), ("cuda", "visible GPUs")])
def test_validate_process_count_requires_gpu_per_process(device, message):
    with pytest.raises(InputError, match=message):
        distributed.validate_process_count(1000, torch.device(device))
