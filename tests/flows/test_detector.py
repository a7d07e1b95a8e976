import inspect
from contextlib import nullcontext

import pytest

from hero_data.flows import detector as flows


def test_detector_flows_chain_through_default_directories(small_corpus, backbone, tmp_path, monkeypatch):
    monkeypatch.setattr(flows, "forward_to_ui", nullcontext)
    monkeypatch.setattr(flows, "supervise_run", nullcontext)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus/demo").symlink_to(small_corpus)
    flows.train_detector.fn(recipe="distilbert", backbone=backbone, epochs=1)
    assert 0 < flows.evaluate_detector.fn()["map"] <= 1
    assert (tmp_path / "evaluations/demo/report.html").exists()


@pytest.mark.parametrize(
    ("flow", "released_parameters"),
    [
        (flows.train_detector, "corpus out recipe backbone epochs limit seed paper overwrite"),
        (flows.evaluate_detector, "model corpus out split limit allow_trained metric human_label"),
    ],
)
def test_detector_flow_has_flat_parameters_in_released_order(flow, released_parameters):
    names, expected_names = list(inspect.signature(flow.fn).parameters), released_parameters.split()
    assert names[: len(expected_names)] == expected_names
    assert list(flow.parameters.properties) == names
    assert not flow.parameters.required and not flow.parameters.definitions
    validated = flow.validate_parameters({"limit": "5", "device": "cpu"})
    assert (validated["limit"], validated["device"]) == (5, "cpu")
