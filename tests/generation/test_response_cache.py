import json
import random
from contextlib import suppress

import pytest
from upath import UPath

from hero_data.generation.response_cache import ResponseCache
from hero_data.manifest.generator import Generator
from hero_data.sources.article import get_bucket
from tests.test_stored_formats import FIXTURE

NEW_FIELDS = ("model", "reasoning_allowance", "format_version")


@pytest.fixture
def cache_file(project):
    """The only file of a finished build's cache, with the responses of three tasks."""
    project.write_articles(1)
    project.settings["languages"] = []
    project.build()
    (path,) = project.out.glob("answers/*/*/*.jsonl")
    return path


def read_records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_records(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def convert_to_format_1(path, **paraphrase_fields):
    records = [{key: record[key] for key in record.keys() - NEW_FIELDS} for record in read_records(path)]
    write_records(
        path,
        [record | paraphrase_fields if record["task"] == "paraphrased" else record for record in records],
    )
    (path.parents[2] / "format.json").write_text('{"format_version": 1}')


def test_unknown_field_and_torn_last_line_cost_no_request(project, cache_file):
    write_records(cache_file, [record | {"added_later": 1} for record in read_records(cache_file)])
    cache_file.write_text(cache_file.read_text() + '{"key": "a torn rec')
    project.build()
    assert project.server.calls == [] and len(project.read_rows()) == 4


@pytest.mark.parametrize("line_number", [1, 3])
@pytest.mark.parametrize("line", ['{"key": "a torn rec', "[]", '{"key": "k"}'])
def test_corrupt_line_is_error(project, cache_file, line, line_number):
    lines = cache_file.read_text().splitlines()
    lines[line_number - 1] = line
    cache_file.write_text("\n".join(lines) + "\n")
    assert f"{cache_file.name}, line {line_number}: corrupt response" in project.build(status=2).err
    assert project.server.calls == []


@pytest.mark.parametrize("content", ["[]", "", "{}", '{"format_version": "1"}'])
def test_malformed_format_file_is_error(project, cache_file, content):
    (project.out / "answers/format.json").write_text(content)
    assert "format.json: corrupt" in project.build(status=2).err


@pytest.mark.parametrize(
    "fields",
    [
        {"text": "", "output_tokens": 0},
        {"text": "", "finish": "length"},
        {"text": "HTTP 400: upstream unavailable", "finish": "request_refused"},
    ],
)
def test_format_1_outage_is_requested_again_once(project, cache_file, fields):
    convert_to_format_1(cache_file, **fields)
    project.settings["gates"] = {"attempts": 1}
    project.build()
    assert project.server.list_tasks() == ["paraphrase"] and len(project.read_rows()) == 4
    assert json.loads((project.out / "answers/format.json").read_text()) == {"format_version": 2}
    project.build()
    assert project.server.calls == []


@pytest.mark.parametrize(
    "fields",
    [
        {"text": "", "output_tokens": 1},
        {"text": "HTTP 400: 10.1.2.3 flagged it", "finish": "request_refused"},
    ],
)
def test_format_1_reject_of_request_stays_cached_and_is_redacted(project, cache_file, fields):
    convert_to_format_1(cache_file, **fields)
    project.settings["gates"] = {"attempts": 1}
    project.build()
    (reject,) = project.read_rejects()
    assert project.server.calls == [] and "10.1.2.3" not in reject["detail"]


def test_format_1_empty_response_before_successful_retry_stays_cached(project, cache_file):
    convert_to_format_1(cache_file, text="", output_tokens=0)
    for expected_tasks in (["paraphrase"], []):
        project.build()
        assert project.server.list_tasks() == expected_tasks and len(project.read_rows()) == 4
    keys = [record["key"] for path in cache_file.parent.iterdir() for record in read_records(path)]
    assert len(set(keys)) == len(keys) == 4


@pytest.mark.parametrize("seed", range(20))
def test_interrupted_compaction_preserves_responses(tmp_path, monkeypatch, seed):
    rng, record = random.Random(seed), read_records(min(FIXTURE.glob("answers/*/*/*")))[0]
    cache = ResponseCache(UPath(f"memory://{tmp_path}"), Generator(name="fake", model="fake"))
    filesystem, bucket = cache.directory.fs, get_bucket(record["source_id"])
    for index in range(6):
        changes = (
            {
                "key": rng.choice("abcd"),
                "finish": rng.choice(["stop", "length", "length"]),
                "arrived": rng.random(),
            }
            for _ in range(2)
        )
        content = "\n".join(json.dumps(record | change) for change in changes) + rng.choice(
            ["", "\n", '\n{"to']
        )
        (cache.directory / bucket / f"writer-{index // 3}-{index:08d}.jsonl").write_text(content)
    expected_responses, remove_file = cache.load_bucket(bucket), filesystem.rm_file

    def remove_file_or_fail(path):
        if rng.random() < 0.3:
            raise ConnectionResetError
        remove_file(path)

    monkeypatch.setattr(filesystem, "rm_file", remove_file_or_fail)
    while len(paths := filesystem.find(cache.directory.path)) > 1:
        with suppress(ConnectionResetError):
            cache.compact_bucket(bucket)
        assert cache.load_bucket(bucket) == expected_responses
    assert filesystem.cat_file(paths[0]).count(b"\n") == 12
