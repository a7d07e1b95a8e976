import re
import threading

import pytest
import uvicorn

from hero_data.detection.predictor import Prediction
from hero_data.detection.service.app import create_app
from hero_data.detector.decoding import ScoredSpan
from hero_data.runtime.process import LOOPBACK
from tests.conftest import wait_until


class FakeDetector:
    """Marks the text in braces as machine text. `predict` blocks while `is_unblocked` is clear."""

    classes, flagged_classes, fpr = ("human", "machine"), ("machine",), 0.05

    def __init__(self):
        self.batches, self.is_unblocked = [], threading.Event()
        self.is_unblocked.set()

    def predict(self, texts):
        self.batches.append(texts)
        assert self.is_unblocked.wait(60)
        return [self.predict_text(str(number), text) for number, text in enumerate(texts, 1)]

    def predict_text(self, id, text):
        if "crash" in text:
            raise ValueError(text)
        if len(text) < 10:
            return Prediction(id=id, reason="too short")
        spans = [ScoredSpan(*match.span(), "machine", 0.9) for match in re.finditer(r"{[^}]*}", text)]
        return Prediction(
            id=id,
            flagged=bool(spans),
            flag_score=0.9 if spans else 0.1,
            threshold=0.5,
            fpr=self.fpr,
            tokens=len(text.split()),
            machine_fraction=sum(span.end - span.start for span in spans) / len(text),
            spans=spans,
        )


@pytest.fixture
def detector():
    return FakeDetector()


@pytest.fixture
def url(detector):
    """The address of the service for `detector`, on a free loopback port."""
    app = create_app(detector, ["Detector.example"])
    server = uvicorn.Server(uvicorn.Config(app, LOOPBACK, 0, log_config=None, access_log=False))
    thread = threading.Thread(target=server.run)
    thread.start()
    wait_until(lambda: server.started)
    yield f"http://{LOOPBACK}:{server.servers[0].sockets[0].getsockname()[1]}"
    detector.is_unblocked.set()
    server.should_exit = True
    thread.join()
