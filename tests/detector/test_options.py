import subprocess
import sys

from hero_data.evaluation import evaluate


def test_help_imports_no_heavy_library():
    code = "import sys; from hero_data.cli.app import app; app(['--help'], standalone_mode=False); "
    code += "print(*sys.modules)"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "hero_data.training.options" in result.stdout.split()
    assert {"pyarrow", "torch", "prefect"}.isdisjoint(result.stdout.split())


def test_flags_derive_from_option_fields(command, monkeypatch):
    options = {}

    def record_options(*_, **values):
        options.update(values)
        sys.exit(0)

    monkeypatch.setattr(evaluate, "evaluate_detector", record_options)
    flags = "--source a --source b --length 32 --no-attacks --allow-trained --metric raid".split()
    assert command("evaluate", "model", "corpus", "--out", "out", *flags).status == 0
    assert (options["sources"], options["lengths"], options["metric"]) == (["a", "b"], [32], "raid")
    assert (options["attacks"], options["allow_trained"], options["samples"]) == (False, True, 500)


def test_out_of_range_flag_is_input_error(command, tmp_path):
    result = command("evaluate", "model", "corpus", "--out", tmp_path, "--length", 7)
    assert result.status == 2 and "--length" in result.err
    result = command("evaluate", "model", "corpus", "--out", tmp_path, "--samples", -1)
    assert result.status == 2 and "`samples`" in result.err
