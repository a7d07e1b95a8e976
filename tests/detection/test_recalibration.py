import json
import shutil
from pathlib import Path

import pytest

from hero_data import InputError, calibrate_detector, load_detector
from hero_data.detector.artifact import open_model
from hero_data.runtime import storage
from tests.tiny import generate_mixed_text, generate_text

pytest.importorskip("torch", reason="requires the `train` extra")


def write_texts(path, texts):
    path.write_text("\n".join(json.dumps({"text": text}) for text in texts))
    return path


def count_flags(directory, texts):
    return sum(prediction.flagged for prediction in load_detector(directory).predict(texts))


@pytest.fixture
def directory(span_model, tmp_path):
    return shutil.copytree(span_model.directory, tmp_path / "model")


@pytest.fixture
def unusual_texts():
    """Stand for human texts of a genre that the model takes for machine text."""
    return [generate_mixed_text(("human", 6), ("generated", 6), seed=seed)[0] for seed in range(60)]


def test_calibrate_holds_rate_for_worst_path(command, directory, unusual_texts, tmp_path):
    usual_texts = [generate_mixed_text(("human", 9), seed=seed)[0] for seed in range(300)]
    paths = [write_texts(tmp_path / "a.jsonl", usual_texts), write_texts(tmp_path / "b.jsonl", unusual_texts)]
    before = open_model(directory).metadata
    assert count_flags(directory, unusual_texts) == 60
    result = command("calibrate", directory, *paths)
    assert result.status == 0 and "0.1%: too few texts" in result.out
    assert count_flags(directory, unusual_texts) <= 3
    assert count_flags(directory, [generate_mixed_text(("generated", 12))[0]]) == 1
    after = open_model(directory).metadata
    assert {name for name in after.checksums if after.checksums[name] != before.checksums[name]} == {
        "calibration.parquet"
    }


def test_calibrate_updates_format_1_model_without_changing_scores(tmp_path):
    directory = shutil.copytree(Path(__file__).parents[1] / "fixtures/format-1/model", tmp_path / "model")
    texts = [generate_text("generated", 96, seed) for seed in range(60)]
    before = load_detector(directory).predict(texts)
    assert (
        calibrate_detector(directory, write_texts(tmp_path / "a.jsonl", texts)).metadata.format_version == 2
    )
    after = load_detector(directory).predict(texts)
    assert [p.machine_score for p in after] == [p.machine_score for p in before]
    assert {p.flagged for p in before} == {True} and {p.flagged for p in after} == {False}


@pytest.mark.parametrize(
    ("content", "message"), [(b'{"text": "Short."}', "58 of these 59"), (b"\xff\xfe\xfd", "utf-8")]
)
def test_calibrate_rejects_unusable_input_without_writing(
    directory, unusual_texts, tmp_path, content, message
):
    (tmp_path / "b.jsonl").write_bytes(content)
    before = open_model(directory)
    with pytest.raises(InputError, match=message):
        calibrate_detector(
            directory, [write_texts(tmp_path / "a.jsonl", unusual_texts[:58]), tmp_path / "b.jsonl"]
        )
    assert open_model(directory) == before


@pytest.mark.parametrize(("faulty_function", "expected_count"), [("sync_file", 60), ("move_file", 0)])
def test_interrupted_calibration_leaves_complete_model(
    directory, unusual_texts, tmp_path, monkeypatch, faulty_function, expected_count
):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(storage, faulty_function, raise_interrupt)
        calibrate_detector(directory, write_texts(tmp_path / "a.jsonl", unusual_texts))
    assert count_flags(directory, unusual_texts) == expected_count
    assert not list(directory.glob(".unfinished*"))
