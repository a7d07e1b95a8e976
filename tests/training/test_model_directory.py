import json
import shutil
from pathlib import Path

import pytest

from hero_data.detector.artifact import STAGING_DIRECTORY, open_model
from hero_data.detector.recipe import load_recipe
from hero_data.errors import InputError
from hero_data.runtime import storage
from hero_data.training import train as train_module
from tests.stored_files import MALFORMED_DOCUMENTS, iter_malformed_documents, read_files, write_files

FIXTURE = Path(__file__).parents[1] / "fixtures/format-1/model"


@pytest.fixture
def directory(tmp_path):
    return tmp_path / "model"


@pytest.fixture
def train(small_corpus, backbone, directory):
    def run_training(lengths=(32,), **options):
        recipe = load_recipe("distilbert").apply_overrides(lengths=list(lengths))
        options = {"backbone": backbone, "epochs": 1, "device": "cpu"} | options
        return train_module.train_detector(small_corpus, directory, recipe, **options)

    return run_training


@pytest.fixture
def train_until_failure(train, monkeypatch):
    """Return a function that trains every network, and fails before the model is complete."""

    def raise_disk_full(*_):
        raise OSError("No space left on device")

    def run_training(**options):
        with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
            patch.setattr(train_module, "_compute_checksums", raise_disk_full)
            train(**options)

    return run_training


def test_overwrite_retains_model_until_complete_and_resumes(
    train, train_until_failure, directory, monkeypatch
):
    old_metadata = open_model(train(lengths=[16, 32]).directory).metadata
    user_files = {"expert-32-backup/model.safetensors": b"a", "expert-16/notes": b"b", "README.md": b"c"}
    write_files(directory, user_files)
    options = {"backbone": str(directory / "expert-32"), "overwrite": True}
    train_until_failure(**options)
    assert open_model(directory).metadata == old_metadata
    monkeypatch.setattr("hero_data.training.trainer.TextTrainingLoop", None)
    metadata = train(**options).metadata
    assert open_model(directory).metadata == metadata != old_metadata
    files = read_files(directory)
    assert files.items() >= user_files.items()
    assert files.keys() == {*metadata.checksums, "detector.json", *user_files}
    assert not metadata.checksums.keys() & user_files.keys()


def test_interrupted_replacement_is_completed_by_next_reader(train, directory, monkeypatch):
    def fail_on_table(source, target, move_file=storage.move_file):
        if target.name == "calibration.parquet":
            raise OSError("Input/output error")
        move_file(source, target)

    train()
    with monkeypatch.context() as patch, pytest.raises(OSError, match="Input/output"):
        patch.setattr(storage, "move_file", fail_on_table)
        train(seed=1, overwrite=True)
    assert open_model(directory).metadata.seed == 1


@pytest.mark.parametrize(
    ("has_model", "user_files", "message"),
    [
        (False, {"detector.json": b'{"threshold": 1}'}, "not a hero-data model"),
        (False, {".training/log": b""}, "not a hero-data model"),
        (True, {"expert-32/config.json": b"{}"}, "expert-32: is corrupt or was not written"),
        (True, {"detector.json": b'{"format_version": 99}'}, "format version 99"),
    ],
)
def test_overwrite_refuses_user_files_and_newer_format(train, directory, has_model, user_files, message):
    if has_model:
        shutil.copytree(FIXTURE, directory)
    write_files(directory, user_files)
    expected_files = read_files(directory)
    with pytest.raises(InputError, match=message):
        train(overwrite=True)
    assert read_files(directory) == expected_files


def test_corrupt_model_is_replaced_only_with_overwrite(train, directory):
    shutil.copytree(FIXTURE, directory)
    (directory / "detector.json").write_text("[]")
    with pytest.raises(InputError, match="--overwrite"):
        train(lengths=[128])
    assert train(lengths=[128], overwrite=True).metadata == open_model(directory).metadata


def test_unfinished_run_of_first_release_resumes(train, train_until_failure, directory, monkeypatch):
    train_until_failure()
    for path in list((directory / STAGING_DIRECTORY).iterdir()):
        path.move_into(directory)
    (directory / STAGING_DIRECTORY).rmdir()
    with pytest.raises(InputError, match="--overwrite"):
        train(seed=1)
    monkeypatch.setattr("hero_data.training.trainer.TextTrainingLoop", None)
    assert train().metadata == open_model(directory).metadata


def test_malformed_training_record_is_reported(train, train_until_failure, directory):
    train_until_failure()
    (path,) = directory.rglob(".training/expert-32.json")
    record = json.loads(path.read_text())
    for content in [
        *MALFORMED_DOCUMENTS[1:4],
        json.dumps(record | {"outputs": {}}),
        json.dumps(record | {"epochs": []}),
    ]:
        path.write_text(content)
        with pytest.raises(InputError, match="Delete it"):
            train()
    path.unlink()
    assert train().metadata.networks[0].best_epoch == 1


def test_malformed_model_metadata_is_consistent_or_reported(directory):
    path = shutil.copytree(FIXTURE, directory) / "detector.json"
    expected = open_model(directory).metadata
    for content in iter_malformed_documents(json.loads(path.read_text()), 4):
        path.write_text(content)
        try:
            metadata = open_model(directory).metadata
        except InputError:
            continue
        assert (metadata.classes, metadata.recipe.lengths) == (expected.classes, expected.recipe.lengths)
        assert metadata.networks[0].outputs == expected.networks[0].outputs
        assert metadata.networks[0].validation_map in (None, 7, expected.networks[0].validation_map)


def test_model_files_have_no_local_path(model, backbone):
    for name, content in read_files(model.directory).items():
        assert str(Path(backbone).parent).encode() not in content, name
    assert model.metadata.recipe.backbone == Path(backbone).name
