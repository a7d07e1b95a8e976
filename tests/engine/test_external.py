"""The sampling of specific server software, and the model and weights that really served."""

import pytest

from hero_data.engine import model_files
from hero_data.engine.model_names import is_same_model
from tests.fake_server import MODEL, FakeChatServer, make_completion

SAMPLING = {"temperature": 0.4, "top_k": 0, "repetition_penalty": 1.2}


@pytest.fixture(autouse=True)
def one_class(project):
    project.settings["classes"] = ["generated"]


def get_origins(project):
    return project.corpus.metadata["generators"]["fake"]["origins"]


def imitate_ollama(server, parameters="", digest="a" * 64):
    server.routes = {
        "/api/show": {"model_info": {}, "parameters": parameters, "modelfile": f"FROM /b/sha256-{digest}\n"},
        "/api/version": {"version": "0.24.0"},
        "/api/ps": {"models": [{"name": MODEL, "context_length": 300}]},
    }


def imitate_llama_cpp(server):
    params = {"temperature": 0.800000011, "top_k": 40, "top_p": 0.95, "min_p": 0.05, "repeat_penalty": 1.0}
    server.model_entry["owned_by"], server.other_model_entries = "llamacpp", []
    settings = {"params": params, "n_ctx": 4096}
    server.routes["/props"] = {"default_generation_settings": settings, "model_path": "/home/ann/small.gguf"}


def serve_as(server, name):
    async def report_model(call):
        return make_completion(server.generate_text(call), model=name)

    server.handler = report_model


def test_llama_cpp_gets_its_field_names_and_records_its_defaults(project):
    imitate_llama_cpp(project.server)
    project.generator["sampling"] = SAMPLING
    project.build()
    body, (origin,) = project.server.calls[0].body, get_origins(project)
    assert (body["repeat_penalty"], body["repeat_last_n"]) == (1.2, 4096)
    assert origin["sampling"] == SAMPLING | {"top_p": 0.95, "min_p": 0.05} and origin["model"] == "small.gguf"


def test_ollama_gets_model_defaults_and_limits_context(project):
    imitate_ollama(project.server, 'stop   "<|end|>"\ntemperature   0.6\ntop_k   20')
    project.generator["sampling"] = {"top_k": 20}
    project.build()
    body, (origin,) = project.server.calls[0].body, get_origins(project)
    assert (body["temperature"], body["top_p"]) == (0.6, 0.9) and body["max_tokens"] < 300
    assert origin["sampling"] == {"temperature": 0.6, "top_p": 0.9, "top_k": 20}


@pytest.mark.parametrize(
    ("key", "name"), [("top_k",) * 2, ("min_p",) * 2, ("repetition_penalty", "repeat_penalty")]
)
def test_parameter_that_ollama_ignores_is_refused(project, key, name):
    imitate_ollama(project.server)
    project.generator["sampling"] = {key: 1}
    assert f"PARAMETER {name} 1" in project.build(status=2).err and project.server.calls == []


@pytest.mark.parametrize("applies_penalty", [True, False])
def test_sglang_disables_top_k_and_must_apply_penalty(project, applies_penalty):
    async def apply_penalty(call):
        is_penalized = applies_penalty and call.body["repetition_penalty"] > 1
        return (
            make_completion("hello hi" if is_penalized else "hello hello") if "hello" in call.prompt else None
        )

    project.server.handler = apply_penalty
    project.server.model_entry["owned_by"] = "sglang"
    project.generator["sampling"] = SAMPLING
    if applies_penalty:
        project.build()
        assert (
            project.server.calls[-1].body["top_k"] == -1 and get_origins(project)[0]["sampling"] == SAMPLING
        )
    else:
        assert "ignores `repetition_penalty`" in project.build(status=2).err


def test_other_model_in_response_is_refused_unless_declared(project):
    serve_as(project.server, "/home/ann/big.gguf")
    assert "served_model: big.gguf" in project.build(status=2).err
    assert not list(project.out.glob("answers/*/*/*"))
    project.generator["served_model"] = "big.gguf"
    project.build()
    assert get_origins(project)[0]["model"] == "big.gguf"


def test_other_model_in_listing_is_refused(project):
    imitate_llama_cpp(project.server)
    project.generator["model"] = "large:1"
    assert f"its server runs `{MODEL}`" in project.build(status=2).err and project.server.calls == []


def test_each_dated_snapshot_is_recorded(project):
    names = [f"{MODEL}-2026-01-05", f"{MODEL}-2026-09-01"]
    for count, name in enumerate(names, start=1):
        serve_as(project.server, name)
        project.write_articles(count)
        result = project.build()
    assert sorted(origin["model"] for origin in get_origins(project)) == names and names[0] in result.err


@pytest.mark.parametrize(
    ("requested", "served", "expected"),
    [
        ("gpt-4o", "gpt-4o-2024-08-06", True),
        ("openai/gpt-4", "gpt-4-0613", True),
        ("mistral-large-latest", "mistral-large-2411", True),
        ("llama3.1", "llama3.1:latest", True),
        ("org/Model-7B:free", "org/model-7b", True),
        ("org/Model-7B", "/models/Model-7B-Q4_K_M.gguf", True),
        ("org/Model-7B", "org/Model-7B@main", True),
        ("org/Model-7B", "/hub/models--org--Model-7B/snapshots/abc123", True),
        ("gpt-4o", "gpt-4o-mini-2024-07-18", False),
        ("gpt-4o-2024-05-13", "gpt-4o-2024-08-06", False),
        ("llama3.1:8b", "llama3.1:70b", False),
        ("Qwen2.5-7B", "Qwen2.5-7B-Instruct", False),
        ("Qwen2.5-7B", "Qwen2.5-72B", False),
    ],
)
def test_is_same_model_ignores_only_benign_differences(requested, served, expected):
    assert is_same_model(requested, served) == expected


def test_replaced_ollama_weights_are_refused_until_revision_changes(project):
    imitate_ollama(project.server)
    project.build()
    imitate_ollama(project.server, digest="b" * 64)
    project.write_articles(4)
    assert "set a new `revision`" in project.build(status=2).err and project.server.calls == []
    project.generator["revision"] = "second"
    project.build()
    assert [origin["commit"] for origin in get_origins(project)] == [f"sha256-{'b' * 64}"]


def test_servers_with_different_weights_are_refused(project):
    other = FakeChatServer()
    imitate_ollama(project.server)
    imitate_ollama(other, digest="b" * 64)
    project.generator["base_url"] = [project.server.url, other.url]
    error = project.build(status=2).err
    other.stop_serving()
    assert "servers in `base_url` differ" in error


def test_replaced_local_weights_are_refused(project, engine):
    weights = project.directory / "model/model.safetensors"
    weights.write_bytes(b"first")
    project.build()
    weights.write_bytes(b"other")
    project.write_articles(4)
    assert "set a new `revision`" in project.build(status=2).err and project.server.calls == []


def test_hub_model_stays_at_commit_of_cached_responses(project, engine, monkeypatch, tmp_path):
    def fetch_file(_, name, revision):
        if name != "config.json":
            return None
        path = tmp_path / (revision or latest_commit) / name
        path.parent.mkdir(exist_ok=True)
        path.write_text("{}")
        return path

    monkeypatch.setattr(model_files, "fetch_file", fetch_file)
    project.generator["model"], latest_commit = "org/model", "a" * 40
    project.settings["decodings"] = ["greedy"]
    project.build()
    latest_commit = "b" * 40
    project.write_articles(4)
    project.settings["decodings"] = ["greedy", "sampling"]
    project.build()
    assert [f"--revision={'a' * 40}" in start["argv"] for start in engine.starts] == [True] * 2
    assert {origin["commit"] for origin in get_origins(project)} == {"a" * 40}
