import json
import re

import pytest
from huggingface_hub import errors

from hero_data import InputError, plan_build
from hero_data.engine import vllm
from hero_data.engine.server import validate_managed_server
from hero_data.generation import estimate
from hero_data.manifest.generator import Generator
from hero_data.runtime import hub
from tests.engine.models import GB, LLAMA_8B


def test_engine_starts_on_loopback_without_telemetry_and_is_stopped(project, engine, monkeypatch):
    monkeypatch.setenv("VLLM_API_KEY", "for-another-server")
    project.build()
    (start,) = engine.starts
    assert start["argv"][start["argv"].index("--host") + 1] == "127.0.0.1"
    assert "--trust-remote-code" not in start["argv"]
    assert start["environment"]["VLLM_NO_USAGE_STATS"] == "1" and "VLLM_API_KEY" not in start["environment"]
    assert engine.has_exited()
    assert "serve" in next(project.out.glob("logs/fake-*.log")).read_text()


def test_cached_build_starts_no_engine(project, engine):
    project.build()
    project.build()
    assert len(engine.starts) == 1 and project.server.calls == []


def test_engine_arguments_follow_manifest(project, engine):
    settings = {"tensor_parallel_size": 2, "dtype": "half", "args": ["--gpu-memory-utilization", 0.5]}
    project.generator |= {
        "quantization": "fp8",
        "context": 4096,
        "trust_remote_code": True,
        "engine": settings,
    }
    project.build()
    command_line = " ".join(engine.starts[0]["argv"])
    expected = [
        "--tensor-parallel-size=2",
        "--dtype=half",
        "--gpu-memory-utilization 0.5",
        "--quantization=fp8",
    ]
    assert all(part in command_line for part in [*expected, "--max-model-len=4096", "--trust-remote-code"])


def test_effective_sampling_is_sent_and_recorded(project, engine):
    project.generator["sampling"] = {"top_p": 0.8}
    project.build()
    (origin,) = project.corpus.metadata["generators"]["fake"]["origins"]
    expected_sampling = {
        "temperature": 0.9,
        "top_p": 0.8,
        "top_k": 20,
        "min_p": 0.0,
        "repetition_penalty": 1.0,
    }
    assert (
        origin["sampling"] == expected_sampling
        and expected_sampling.items() <= project.server.calls[0].body.items()
    )


def test_unknown_server_gets_standard_fields_and_records_no_sampling(project):
    project.generator["sampling"] = {"temperature": 0.4}
    project.build()
    assert project.server.calls[0].body.keys() == {"model", "messages", "max_tokens", "temperature"}
    assert project.corpus.metadata["generators"]["fake"]["origins"][0]["sampling"] is None


def test_external_vllm_gets_loop_detection_and_limits_context(project):
    project.server.model_entry |= {"owned_by": "vllm", "max_model_len": 500}
    project.build()
    assert all(
        "repetition_detection" in call.body and call.body["max_tokens"] < 500 for call in project.server.calls
    )


def test_generators_run_sequentially(project, engine):
    async def record_live_processes(_):
        process_counts.append(len(engine.live_pids))

    process_counts = []
    project.server.handler = record_live_processes
    project.settings["generators"].append(project.generator | {"name": "second", "revision": "2"})
    project.build()
    assert len(engine.starts) == 2 and set(process_counts) == {2}


def test_all_generators_are_validated_before_first_start(project, engine):
    project.settings["generators"].append({"name": "second", "model": "./absent"})
    assert "absent: no such directory" in project.build(status=2).err
    assert engine.starts == []


def test_startup_failure_reports_cause_and_log_file(project, engine):
    project.generator["engine"] = {"args": ["--fail", "no such attention backend"]}
    error = project.build(status=2).err
    assert "ValueError: no such attention backend" in error and "logs/fake-" in error


def test_missing_executable_is_reported(project, engine, monkeypatch):
    monkeypatch.setenv("HERO_VLLM", "/nowhere/vllm")
    assert "`/nowhere/vllm` is not an executable" in project.build(status=2).err


@pytest.mark.parametrize(
    ("error_type", "message"),
    [(errors.GatedRepoError, "is gated"), (errors.RepositoryNotFoundError, "no such model")],
)
def test_gated_or_unknown_model_error_suggests_token(monkeypatch, error_type, message):
    def raise_hub_error(*_, **__):
        raise error_type.__new__(error_type)

    monkeypatch.setattr(hub, "hf_hub_download", raise_hub_error)
    with pytest.raises(InputError, match=f"org/model: .*{message}.*HF_TOKEN"):
        validate_managed_server(Generator(name="fake", model="org/model"))


@pytest.mark.parametrize(
    ("weight_gb", "gpus", "engine", "config", "expected"),
    [
        (16, [80] * 8, {}, {}, (1, 1, 8)),
        (15, [24] * 2, {}, {}, (1, 1, 2)),
        (24, [24] * 4, {}, {}, (2, 1, 2)),
        (140, [80] * 8, {}, {}, (4, 1, 2)),
        (16, [80] * 8, {"tensor_parallel_size": 2}, {}, (2, 1, 4)),
        (16, [80] * 8, {"data_parallel_size": 3}, {}, (1, 1, 3)),
        (140, [80] * 4, {"data_parallel_size": 2}, {}, (2, 1, 2)),
        (140, [80] * 8, {"pipeline_parallel_size": 2}, {}, (2, 2, 2)),
        (24, [24] * 4, {}, {"model_type": "stablelm"}, (1, 2, 2)),
        (100, [24] * 8, {}, {"num_attention_heads": 28}, (4, 2, 1)),
        (1, [], {}, {}, (1, 1, 1)),
    ],
)
def test_choose_parallelism_maximizes_replicas(weight_gb, gpus, engine, config, expected):
    generator = Generator(name="fake", model="org/model", engine=engine)
    assert (
        vllm.choose_parallelism(weight_gb * GB, [size * GB for size in gpus], generator, config) == expected
    )


@pytest.mark.parametrize(
    ("quantization", "config", "expected_flag"),
    [
        (None, {}, "--tensor-parallel-size=2"),
        ("fp8", {}, "--data-parallel-size=2"),
        ("fp8", {"quantization_config": {"quant_method": "fp8"}}, "--tensor-parallel-size=2"),
        (None, {"torch_dtype": "float32"}, "--data-parallel-size=2"),
        (None, {"model_type": "stablelm"}, "--pipeline-parallel-size=2"),
    ],
)
def test_parallelism_follows_size_of_loaded_weights(
    project, engine, monkeypatch, quantization, config, expected_flag
):
    (project.directory / "model/model.safetensors").write_bytes(bytes(2400))
    (project.directory / "model/config.json").write_text(json.dumps(config))
    monkeypatch.setattr(vllm, "get_gpu_memory_sizes", lambda: [2400, 2400])
    project.generator["quantization"] = quantization
    project.settings["classes"] = ["generated"]
    project.build()
    assert expected_flag in engine.starts[0]["argv"]


@pytest.fixture
def gpu(project, engine, monkeypatch):
    """One GPU of 80 GB, and a model with the attention layers of Llama-3-8B."""
    monkeypatch.setattr(vllm, "get_gpu_memory_sizes", lambda: [80 * GB])
    (project.directory / "model/config.json").write_text(json.dumps(LLAMA_8B))
    project.settings["classes"] = ["paraphrased"]
    project.write_articles(1)


def test_batch_sizes_follow_gpu_and_request_lengths(project, engine, gpu):
    project.build()
    project.write_articles(1, sentence_count=60)
    project.build()
    short, long = (" ".join(start["argv"]) for start in engine.starts)
    assert "--max-num-seqs=1024 --max-num-batched-tokens=16384 --performance-mode=throughput" in short
    assert 300 < int(re.search(r"--max-num-seqs=(\d+)", long)[1]) < 500
    assert "--kv-cache-dtype" not in short and "--quantization" not in short


@pytest.mark.parametrize(
    ("config", "expected_flags"),
    [
        ({}, ["--quantization=fp8_per_tensor", "--kv-cache-dtype=fp8"]),
        ({"quantization_config": {"quant_method": "fp8"}}, ["--kv-cache-dtype=fp8"]),
    ],
)
def test_fp8_is_applied_recorded_and_cached_separately(project, engine, gpu, config, expected_flags):
    (project.directory / "model/config.json").write_text(json.dumps(config))
    project.build()
    project.generator["fp8"] = True
    project.build()
    assert [flag for flag in engine.starts[1]["argv"] if "=fp8" in flag] == expected_flags
    assert project.server.list_tasks() == ["paraphrase"]
    assert project.corpus.metadata["manifest"]["generators"][0]["fp8"] is True
    assert "FP8 weights and KV cache" in (project.out / "README.md").read_text()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "`fp8` requires an NVIDIA GPU"),
        ({"engine": {"kind": "transformers"}}, "`fp8` requires vLLM"),
        ({"quantization": "awq"}, "remove `quantization`"),
        ({"engine": {"args": ["--kv-cache-dtype=fp8"]}}, "set the generator's `fp8` instead"),
    ],
)
def test_fp8_is_refused_where_it_would_not_apply(project, engine, monkeypatch, settings, message):
    monkeypatch.setattr(vllm, "get_gpu_memory_sizes", list)
    project.generator |= {"fp8": True} | settings
    assert message in project.build(status=2).err and engine.starts == []


def test_fp8_is_refused_for_running_server(project):
    project.generator["fp8"] = True
    assert "`fp8` has no effect with `base_url`" in project.build(status=2).err


def test_chatglm3_requests_have_stop_tokens(project, engine):
    (project.directory / "model/config.json").write_text('{"_name_or_path": "THUDM/chatglm3-6b"}')
    project.build()
    assert all(call.body["stop_token_ids"] == [64795, 64797] for call in project.server.calls)


@pytest.mark.parametrize("name", ["config.json", "generation_config.json", "model.safetensors.index.json"])
@pytest.mark.parametrize("content", ["[]", "{"])
def test_malformed_model_file_is_reported(project, engine, name, content):
    (project.directory / "model" / name).write_text(content)
    assert f"{name}: expected a JSON object" in project.build(status=2).err


def test_context_size_follows_longest_article(project, engine):
    for sentence_count in (8, 40):
        project.write_articles(1, sentence_count)
        project.build()
    short, long = (int(re.search(r"--max-model-len=(\d+)", " ".join(s["argv"]))[1]) for s in engine.starts)
    assert short < 3000 < long and not project.read_rejects()


@pytest.mark.parametrize("gpus", [[], [80 * GB]])
def test_small_blocks_and_huge_pages_apply_only_to_cpu(project, engine, monkeypatch, gpus):
    monkeypatch.setattr(vllm, "get_gpu_memory_sizes", lambda: gpus)
    project.build()
    (start,) = engine.starts
    assert (
        ("--block-size=32" in start["argv"]) == ("THP_MEM_ALLOC_ENABLE" in start["environment"]) == (not gpus)
    )


@pytest.mark.parametrize(("core_count", "multiprocessing", "thread_count"), [(2, "0", "2"), (16, None, "1")])
def test_vllm_uses_single_process_and_all_threads_on_few_cores(
    project, engine, monkeypatch, core_count, multiprocessing, thread_count
):
    monkeypatch.setattr(vllm, "get_gpu_memory_sizes", list)
    monkeypatch.setattr(vllm, "cpu_count", lambda **_: core_count)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("KMP_BLOCKTIME", "50")
    project.build()
    environment = engine.starts[0]["environment"]
    assert environment.get("VLLM_ENABLE_V1_MULTIPROCESSING") == multiprocessing
    assert (environment["OMP_NUM_THREADS"], environment["KMP_BLOCKTIME"]) == (thread_count, "50")


@pytest.mark.parametrize("gpus", [[], [80 * GB]])
def test_small_job_skips_compilation(project, engine, monkeypatch, gpus):
    monkeypatch.setattr(vllm, "get_gpu_memory_sizes", lambda: gpus)
    project.build()
    assert "--enforce-eager" in engine.starts[0]["argv"]


@pytest.mark.parametrize("sample_size", [2, 200])
def test_compilation_depends_on_missing_tokens(project, engine, monkeypatch, sample_size):
    monkeypatch.setattr(vllm, "get_gpu_memory_sizes", list)
    monkeypatch.setattr(estimate, "MAX_WORKLOAD_ARTICLES", sample_size)
    project.write_articles(8)
    monkeypatch.setattr(
        vllm, "MIN_TOKENS_TO_COMPILE_ON_CPU", plan_build(project.write_manifest()).output_tokens / 2
    )
    project.build()
    assert "--enforce-eager" not in engine.starts[0]["argv"]
    if sample_size > 8:
        project.write_articles(9)
        project.build()
        assert "--enforce-eager" in engine.starts[1]["argv"]
