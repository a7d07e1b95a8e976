import threading
from types import SimpleNamespace
from uuid import uuid4

from hero_data.flows import supervision


def test_poll_that_outlasts_run_ends_without_exception(monkeypatch):
    threads, errors, is_polling, is_closed = [], [], threading.Event(), threading.Event()

    def read_flow_run(_run_id):
        threads.append(threading.current_thread())
        is_polling.set()
        is_closed.wait()
        raise RuntimeError("Cannot send a request, as the client has been closed.")

    monkeypatch.setattr(supervision, "POLL_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(threading, "excepthook", errors.append)
    with supervision._terminate_on_cancellation(SimpleNamespace(read_flow_run=read_flow_run), uuid4()):
        is_polling.wait()
    is_closed.set()
    threads[0].join()
    assert errors == []
