import runpy

import pytest

torch = pytest.importorskip("torch", reason="needs the `serving` extra")

from hero_data.engine import transformers_cpu  # noqa: E402


@pytest.mark.parametrize("has_bias", [False, True])
def test_chunked_linear_matches_float32(monkeypatch, has_bias):
    monkeypatch.setattr(transformers_cpu, "WEIGHT_CHUNK_ELEMENTS", 100)
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(16, 40, has_bias).bfloat16(), torch.randn(1, 5, 16).bfloat16()
    with torch.no_grad():
        actual = transformers_cpu.compute_linear_in_float32(layer, inputs)
        torch.testing.assert_close(actual, layer.float()(inputs.float()).bfloat16())


def test_attention_per_request_matches_masked_attention():
    """One request decodes a token, one prefills, and one continues a partial prefill."""
    torch.manual_seed(0)
    module = torch.nn.Module()
    module.num_key_value_groups = 2
    query, key, value = torch.randn(1, 4, 6, 8), torch.randn(1, 2, 14, 8), torch.randn(1, 2, 14, 8)
    blocks = [torch.ones(1, 7), torch.ones(3, 3).tril(), torch.ones(2, 4).tril(2)]
    inputs = module, query, key, value, torch.block_diag(*blocks).log()[None, None]
    bounds = {"cu_seq_lens_q": torch.tensor([0, 1, 4, 6]), "cu_seq_lens_k": torch.tensor([0, 7, 10, 14])}
    actual, _ = transformers_cpu.compute_attention_per_request(*inputs, **bounds)
    torch.testing.assert_close(actual, transformers_cpu.sdpa_attention_forward(*inputs)[0])


def test_spawned_model_process_gets_both_operations(monkeypatch):
    monkeypatch.setattr("hero_data.runtime.hardware.has_native_cpu_bfloat16", lambda: False)
    monkeypatch.setattr(torch.nn.Linear, "forward", None)
    monkeypatch.setitem(transformers_cpu.AttentionInterface._global_mapping, "sdpa", None)
    module = runpy.run_path(transformers_cpu.__file__, run_name="__mp_main__")
    assert torch.nn.Linear.forward is module["compute_linear_in_float32"]
    assert transformers_cpu.AttentionInterface()["sdpa"] is module["compute_attention_per_request"]
