import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import hero_data

ROOT = Path(__file__).parent.parent


def test_wheel_lists_exactly_the_packages():
    listed_packages = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    files = [
        path for suffix in ("py", "yaml", "jinja", "html") for path in ROOT.glob(f"hero_data/**/*.{suffix}")
    ]
    actual_packages = {".".join(path.parent.relative_to(ROOT).parts) for path in files}
    assert set(listed_packages) == actual_packages | {
        "hero_data.flows",
        "hero_data.manifests",
        "hero_data.prompts",
    }


def test_public_names_are_callable():
    assert all(callable(getattr(hero_data, name)) for name in hero_data.__all__)


def test_build_on_external_server_imports_neither_torch_nor_prefect(project):
    code = "import sys, hero_data; hero_data.build_corpus(*sys.argv[1:]); print(*sys.modules)"
    result = subprocess.run(
        [sys.executable, "-c", code, project.write_manifest(), project.out], capture_output=True, text=True
    )
    assert len(project.read_rows()) == 24 and {"torch", "prefect", "vllm"}.isdisjoint(result.stdout.split())


def test_version_flag_prints_package_version(command):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    result = command("--version")
    assert (result.status, result.out) == (0, f"hero-data {version}\n")
    assert f"## {version}" in (ROOT / "CHANGELOG.md").read_text()


def run_make_with_fake_tools(directory, scripts):
    """Run `make dataset` with only `scripts` and the system's programs on the PATH."""
    for name, script in scripts.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(f"#!/bin/sh\n{script}\n")
        (directory / name).chmod(0o755)
    for name in ("Makefile", "pyproject.toml", "constraints.txt", ".python-version"):
        shutil.copy(ROOT / name, directory)
    environment = {"PATH": f"{directory}/tools:/usr/bin:/bin"}
    command = [shutil.which("make"), "dataset"]
    return subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True)


def test_make_reports_python_without_venv(tmp_path):
    result = run_make_with_fake_tools(tmp_path, {"tools/python3": "exit 1"})
    assert result.returncode and "Install uv" in result.stderr


def test_make_installs_vllm_wheels_on_gpu_machine(tmp_path):
    scripts = {
        "tools/nvidia-smi": "echo 'GPU 0: A40'",
        "tools/uv": 'echo "$@" >> calls; mkdir -p .venv-vllm',
        ".venv/bin/python": "true",
        ".venv/bin/hero-data": 'echo "built with $HERO_VLLM" >> calls',
    }
    assert run_make_with_fake_tools(tmp_path, scripts).returncode == 0
    calls = (tmp_path / "calls").read_text()
    assert (
        "--python 3.14 .venv\n" in calls and "--python .venv-vllm vllm==" in calls and "serving" not in calls
    )
    assert calls.count("pip install") == calls.count("--only-binary :all:") == 2
    assert calls.endswith(f"built with {tmp_path.resolve()}/.venv-vllm/bin/vllm\n")
