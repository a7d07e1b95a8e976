import itertools
import json
import os
import socket
import threading

import pytest

from hero_data.errors import CorruptFileError, HeroError, InputError
from hero_data.runtime import directory_lock, output_directory, storage
from hero_data.runtime.output_directory import commit_result, lock_output_directory, recover_result
from tests.stored_files import MALFORMED_DOCUMENTS, iter_malformed_documents

OLD_RESULT = {"a/shared": b"old", "b/obsolete": b"old", "marker": b"old"}
NEW_RESULT = {"a/shared": b"new", "c/added": b"new", "marker": b"new"}
USER_FILES = {"a/notes": b"user", "b/notes": b"user"}


class Killed(BaseException):
    pass


@pytest.fixture(params=["", "memory://"])
def directory(request, tmp_path, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    return storage.resolve_location(f"{request.param}{tmp_path}/out [1]")


def write_objects(directory, contents):
    for name, content in contents.items():
        storage.write_text(directory / name, content.decode())


def read_objects(directory):
    paths = {path.removeprefix(f"{directory.path}/"): path for path in directory.fs.find(directory.path)}
    return {name: directory.fs.cat_file(path) for name, path in paths.items() if not name.startswith(".")}


def test_commit_killed_at_any_operation_leaves_old_or_new_result(directory, monkeypatch):
    def kill_on_call(function):
        def call_function(*arguments, **options):
            if next(call_counter) == kill_index:
                raise Killed
            return function(*arguments, **options)

        return call_function

    outcomes = []
    for kill_index in itertools.count():
        target, call_counter = directory / str(kill_index), itertools.count()
        write_objects(target, OLD_RESULT | USER_FILES)
        write_objects(target / ".staging", NEW_RESULT)
        with monkeypatch.context() as patch:
            for name in ("write_json", "move_file", "remove_directory", "sync_directory"):
                patch.setattr(storage, name, kill_on_call(getattr(storage, name)))
            patch.setattr(type(target.fs), "rm_file", kill_on_call(type(target.fs).rm_file))
            try:
                commit_result(target / ".staging", list(NEW_RESULT), list(OLD_RESULT))
                break
            except Killed:
                pass
        valid_states = [OLD_RESULT | USER_FILES, NEW_RESULT | USER_FILES]
        assert "marker" not in read_objects(target) or read_objects(target) in valid_states
        recover_result(target)
        outcomes.append(valid_states.index(read_objects(target)))
    assert outcomes == sorted(outcomes) and set(outcomes) == {0, 1}
    assert read_objects(target) == NEW_RESULT | USER_FILES and not (target / ".staging").exists()


def test_commit_refuses_to_replace_user_file(directory):
    write_objects(directory, OLD_RESULT | {"c/added": b"user"})
    write_objects(directory / ".staging", NEW_RESULT)
    with pytest.raises(InputError, match=r"added.*not modified"):
        commit_result(directory / ".staging", list(NEW_RESULT), list(OLD_RESULT))
    assert read_objects(directory) == OLD_RESULT | {"c/added": b"user"}


def test_remove_directory_does_not_expand_pattern(directory):
    write_objects(directory, {"run1/file": b"user", "run[1]/file": b"old"})
    storage.remove_directory(directory / "run[1]")
    assert read_objects(directory) == {"run1/file": b"user"}


def test_malformed_journal_is_reported_and_removes_nothing(directory):
    write_objects(directory, OLD_RESULT | {".staging/marker": b"new"})
    outside_journal = {"format_version": 1, "staging": ".staging", "remove": ["../x"], "move": ["marker"]}
    for content in [*MALFORMED_DOCUMENTS, json.dumps(outside_journal)]:
        storage.write_text(directory / output_directory.JOURNAL_FILE, content)
        with pytest.raises(CorruptFileError, match="journal"):
            recover_result(directory)
    assert read_objects(directory) == OLD_RESULT


def test_malformed_lease_expires_unless_renewed(tmp_path, monkeypatch):
    directory = storage.resolve_location(f"memory://{tmp_path}")
    lease_path = directory / directory_lock.LEASE_FILE
    monkeypatch.setattr("time.sleep", lambda _: None)
    for content in iter_malformed_documents({"id": "a", "host": socket.gethostname(), "pid": os.getpid()}, 1):
        lease_path.write_text(content)
        with lock_output_directory(directory):
            assert json.loads(lease_path.read_text())["pid"] == os.getpid()
    lease_path.write_text("[]")
    monkeypatch.setattr("time.sleep", lambda _: lease_path.write_text("[1]"))
    with pytest.raises(HeroError, match="another process"), lock_output_directory(directory):
        pass


def test_holder_stops_after_lease_is_taken_over(tmp_path, monkeypatch):
    directory, interrupted = storage.resolve_location(f"memory://{tmp_path}"), threading.Event()
    lease_path = directory / directory_lock.LEASE_FILE
    monkeypatch.setattr("time.sleep", lambda _: None)
    monkeypatch.setattr(directory_lock, "LEASE_SECONDS", 0.06)
    monkeypatch.setattr("_thread.interrupt_main", interrupted.set)
    monkeypatch.setattr(threading, "main_thread", threading.current_thread)
    with pytest.raises(HeroError, match="another process"), directory_lock.lock_directory(directory):
        for _ in range(200):  # A concurrent renewal can overwrite one attempt.
            storage.write_json(lease_path, {"id": "other"})
            if interrupted.wait(0.05):
                break
    assert b"other" in lease_path.read_bytes()
