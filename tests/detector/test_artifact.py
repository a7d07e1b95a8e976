import json
import shutil
from pathlib import Path

import pytest

from hero_data.detector.artifact import open_model
from hero_data.errors import InputError


@pytest.mark.parametrize(
    ("name", "corrupt_content", "message"),
    [
        ("expert-32/model.safetensors", lambda content: content[:-8] + bytes(8), "changed since training"),
        ("expert-128/tokenizer.json", None, "missing"),
        ("calibration.parquet", None, "missing"),
        ("detector.json", None, "not a model"),
        ("detector.json", lambda content: content[:99], "invalid JSON"),
        ("detector.json", lambda content: content.replace(b'"networks"', b'"nets"'), "`networks`"),
        ("detector.json", lambda content: content.replace(b'_version": 2', b'_version": 9'), "Upgrade"),
    ],
)
def test_open_model_rejects_corrupt_files(model, tmp_path, name, corrupt_content, message):
    path = shutil.copytree(model.directory, tmp_path / "model") / name
    path.write_bytes(corrupt_content(path.read_bytes())) if corrupt_content else path.unlink()
    with pytest.raises(InputError, match=message):
        open_model(tmp_path / "model")


def test_model_metadata_serializes_format_1_keys():
    directory = Path(__file__).parents[1] / "fixtures/format-1/model"
    stored, actual = (
        json.loads((directory / "detector.json").read_text()),
        open_model(directory).metadata.model_dump(),
    )
    assert actual.keys() == {*stored, "kinds"} and actual["networks"] == stored["networks"]
    assert actual["corpus"] == stored["corpus"] | {"verbatim": False}
