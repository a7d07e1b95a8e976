import re
import signal
import socket
from dataclasses import asdict

import httpx
import pytest

from hero_data import load_detector
from hero_data.detection.service import server
from hero_data.runtime.process import LOOPBACK
from tests.tiny import generate_text


def test_command_serves_predictions_on_loopback_and_logs_no_text(project, model):
    process = project.spawn_command("serve-detector", model.directory, "--port", "0", "--device", "cpu")
    url = next(match[0] for line in process.stderr if (match := re.search(r"http://\S+", line)))
    text = generate_text("generated", 96)
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
        health, actual = client.get("/health").json(), client.post("/detect", json={"text": text}).json()
        assert client.post("/detect/file?name=private.txt", content=text).json()["flagged"]
    process.send_signal(signal.SIGTERM)
    assert process.communicate(timeout=60) == ("", "") and process.returncode == 0
    assert url.startswith(f"http://{LOOPBACK}:") and (health["status"], health["fpr"]) == ("ok", 0.05)
    expected = asdict(load_detector(model.directory, device="cpu").predict([text])[0])
    assert actual.pop("probabilities") == pytest.approx(expected.pop("probabilities"))
    assert actual.pop("spans") == expected.pop("spans") and actual == pytest.approx(expected)


def test_command_reports_port_in_use(command):
    with socket.create_server((LOOPBACK, 0)) as listener:
        result = command("serve-detector", "model", "--port", listener.getsockname()[1])
    assert result.status == 2 and "Change --host or --port" in result.err


def test_command_reports_missing_extra(command, monkeypatch):
    monkeypatch.setattr(server, "find_spec", lambda name: None)
    result = command("serve-detector", "model")
    assert result.status == 2 and result.err.count("\n") == 1 and "`web` extra" in result.err
