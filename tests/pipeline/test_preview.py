import hero_data
from tests.fake_server import make_completion


def run_preview(project, *options):
    project.server.calls.clear()
    result = project.command("preview", project.write_manifest(), "--out", project.out, *options)
    assert result.status == 0, result.err
    return result.out


def test_build_reuses_responses_of_preview(project):
    output = run_preview(project, "--limit", 1)
    assert len(project.server.calls) == 11 and all(call.prompt in output for call in project.server.calls)
    assert not (project.out / "corpus.json").exists()
    project.build()
    assert len(project.server.calls) == 22


def test_dry_run_sends_and_writes_nothing(project):
    project.settings["tasks"] = {"paraphrased": {"fraction": 0.001}}
    output = run_preview(project, "--dry-run", "--class", "paraphrased")
    assert output.count("Paraphrase the following article: The") == output.count("Not sent.") == 2
    assert not project.server.calls and not project.out.exists()


def test_preview_shows_failed_gates_and_escapes_control_characters(project):
    async def refuse_request(call):
        return make_completion("I'm sorry, but I can't assist with that.\x1b[2J")

    project.server.handler = refuse_request
    project.settings |= {"tasks": {"paraphrased": {"system": "Be brief."}}, "gates": {"attempts": 2}}
    output = run_preview(project, "--limit", 1, "--class", "paraphrased")
    assert (
        output.count("FAILED refusal") == output.count("FAILED too_short") == output.count("Be brief.") == 2
    )
    assert "REJECTED as refusal" in output and "\x1b" not in output


def test_preview_leaves_published_corpus_unchanged(project):
    project.build()
    metadata, index = project.corpus.metadata, (project.out / "articles/index.json").read_bytes()
    (preview,) = hero_data.preview_build(project.manifest, project.out, limit=1, classes=["continued"])
    assert [record.label for record in preview.records] == ["human", "continued"]
    assert (project.corpus.metadata, (project.out / "articles/index.json").read_bytes()) == (metadata, index)
