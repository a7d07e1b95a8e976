import pytest

from hero_data import InputError, load_manifest
from hero_data.generation.prompts import load_prompts

VALID_MANIFEST = """\
name: town
sources:
  - name: town
    path: articles.csv
generators:
  - name: generator
    model: org/model
"""


def load_yaml_text(tmp_path, text, encoding="utf-8"):
    (tmp_path / "manifest.yaml").write_bytes(text.encode(encoding))
    return load_manifest(tmp_path / "manifest.yaml")


@pytest.mark.parametrize(
    ("name", "source_count", "generator_count"), [("demo", 1, 1), ("news", 1, 1), ("paper", 6, 5)]
)
def test_bundled_manifest_loads_by_name(name, source_count, generator_count):
    manifest = load_manifest(name)
    assert (len(manifest.sources), len(manifest.generators)) == (source_count, generator_count)


def test_manifest_resolves_relative_paths(tmp_path):
    manifest = load_yaml_text(
        tmp_path, VALID_MANIFEST.replace("org/model", "./weights") + "prompts: custom\n"
    )
    paths = manifest.sources[0].path, manifest.generators[0].model, manifest.prompts
    assert paths == tuple(str(tmp_path / name) for name in ("articles.csv", "weights", "custom"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_manifest_accepts_windows_encodings(tmp_path, encoding):
    assert load_yaml_text(tmp_path, VALID_MANIFEST.replace("\n", "\r\n"), encoding) == load_yaml_text(
        tmp_path, VALID_MANIFEST
    )


@pytest.mark.parametrize(
    ("extra_line", "expected_message"),
    [
        ("window_token: 5", "line 8: `window_token`: unknown key; did you mean `window_tokens`?"),
        (
            "    sampling: {temprature: 1}",
            "line 8: `generators[0].sampling.temprature`: unknown key; did you mean",
        ),
        ("    sampling: {top_p: 90}", "line 8: `generators[0].sampling.top_p`: Input should be less than"),
        (
            "    sampling: {temperature: yes}",
            "line 8: `generators[0].sampling.temperature`: cannot be a boolean",
        ),
        ("name: again", "line 8: not valid YAML: duplicate key `name`"),
        ("\tseed: 1", "line 8: not valid YAML"),
        ("languages: [zh, xx]", "unknown language `xx`"),
        ("  - name: second", "line 8: `generators[1].model`: required"),
        ("  - {name: generator, model: m}", "`generator` is listed twice"),
        ("  - {name: duplicate, model: org/model}", "they would use one response cache"),
        ("  - {name: second, model: ''}", "`generators[1].model`: String should have at least 1 character"),
        ("    base_url: localhost:8000", "expected a URL"),
        ("    engine: {args: [--host, 0.0.0.0]}", "--host cannot be passed here"),
        ("    engine: {args: [--trust_remote_code]}", "set the generator's `trust_remote_code`"),
        ("    engine: {args: [--trust-remote]}", "set the generator's `trust_remote_code`"),
        ("    engine: {args: [--max-model-len 4096]}", "set the generator's `context`"),
        ("    extra_body: {stream: true}", "`stream` is set by the build"),
    ],
)
def test_manifest_error_names_line_and_key(tmp_path, extra_line, expected_message):
    with pytest.raises(InputError) as error:
        load_yaml_text(tmp_path, f"{VALID_MANIFEST}{extra_line}\n")
    assert expected_message in str(error.value) and "manifest.yaml" in str(error.value)


@pytest.mark.parametrize(
    "line", ["api_key_env: sk-secret", "base_url: 'https://me:sk-secret@example.org/v1'"]
)
def test_manifest_rejects_secret_without_printing_it(tmp_path, line):
    with pytest.raises(InputError) as error:
        load_yaml_text(tmp_path, f"{VALID_MANIFEST}    {line}\n")
    assert "sk-secret" not in str(error.value)


def test_missing_manifest_error_lists_bundled_names(command):
    result = command("build", "dmeo", "--out", "unused")
    assert result.status == 2 and "demo, news, paper" in result.err


@pytest.mark.parametrize(
    ("name", "template", "expected_message"),
    [
        ("paraphrase", "Say again: {article}", "unknown placeholder {article}"),
        ("paraphrase", "Say again: {text.__class__}", "unknown placeholder"),
        ("translate", "Translate: {text}", "lacks the placeholder {language}"),
        ("generate", "Write {title} as {", "write a brace itself as {{"),
        ("paraphase", "{text}", "Did you mean paraphrase.txt?"),
    ],
)
def test_load_prompts_rejects_invalid_template(tmp_path, name, template, expected_message):
    (tmp_path / f"{name}.txt").write_text(template)
    with pytest.raises(InputError) as error:
        load_prompts(str(tmp_path))
    assert expected_message in str(error.value) and f"{name}.txt" in str(error.value)


def test_load_prompts_accepts_windows_encoding(tmp_path):
    (tmp_path / "Humanize.TXT").write_bytes("\ufeffRewrite:\r\n{text}\r\n".encode())
    assert load_prompts(str(tmp_path)) == load_prompts(None) | {"humanize": "Rewrite:\n{text}"}
