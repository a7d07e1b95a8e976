import os

import pytest

from hero_data.runtime.process import ManagedProcess
from tests.conftest import wait_until

slow = pytest.mark.skipif(not os.environ.get("HERO_TEST_SLOW"), reason="takes a minute; set HERO_TEST_SLOW")


@pytest.fixture(scope="session")
def prefect_home(tmp_path_factory):
    """Tests share it, because creating a Prefect database takes seconds."""
    return tmp_path_factory.mktemp("prefect")


@pytest.fixture(autouse=True)
def isolated_prefect(prefect_home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("PREFECT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("DO_NOT_TRACK", "1")
    monkeypatch.setenv("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
    monkeypatch.setenv("PREFECT_HOME", str(prefect_home))


@pytest.fixture
def start_process(tmp_path):
    processes = []

    def start_process(*command, is_ready):
        log = tmp_path / f"child-{len(processes)}.log"
        processes.append(ManagedProcess(command, os.environ, log))
        wait_until(lambda: not processes[-1].is_running or is_ready(log.read_text()), 120)
        assert processes[-1].is_running, log.read_text()
        return processes[-1]

    yield start_process
    for process in reversed(processes):
        process.stop()
