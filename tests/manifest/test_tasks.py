import pytest
import yaml

from hero_data import InputError, load_manifest
from hero_data.labels import LabelInfo, resolve_kind
from hero_data.manifest.sampling import Sampling
from tests.paper_labels import LABELS

EDIT = {"kind": "edited", "prompt": "Simplify: {text}"}
ROUND_TRIP = {"kind": "translated", "prompt": "Into {language}: {text}"}


@pytest.fixture
def load_graph(tmp_path):
    def load_settings(text="", **settings):
        sources = [
            {"name": "news", "path": "a.csv", "keep_columns": ["desk"]},
            {"name": "blog", "path": "b.csv"},
        ]
        manifest = {"name": "town", "sources": sources, "generators": [{"name": "one", "model": "org/model"}]}
        (tmp_path / "manifest.yaml").write_text(yaml.safe_dump(manifest | settings, sort_keys=False) + text)
        return load_manifest(tmp_path / "manifest.yaml").create_task_graph()

    return load_settings


def test_default_classes_are_paper_classes_and_custom_tasks(load_graph):
    assert load_graph().labels == list(LABELS[1:])
    assert load_graph(tasks={"simplified": EDIT}).labels == [*LABELS[1:], "simplified"]


def test_input_of_selected_class_is_generated_but_not_published(load_graph):
    graph = load_graph(classes=["last"], tasks={"last": EDIT | {"input": "humanized"}})
    assert (list(graph.tasks), graph.labels) == (["generated", "humanized", "last"], ["last"])
    assert graph.label_infos["last"] == LabelInfo("edited", "humanized")
    assert resolve_kind("last", graph.label_infos) == "generated"


def test_task_with_bundled_name_changes_only_its_keys(load_graph):
    tasks = {
        "translated_de": {"system": "Du übersetzt.", "steps": [{"language": "pivot"}, {}]},
        "translated": {"prompt": "To {language}: {text}"},
        "polished": {"gates": {"attempts": 1}},
    }
    graph = load_graph(languages=["de", "ja"], tasks=tasks, gates={"max_missing": 0.5})
    german, japanese, gates = (
        graph.tasks["translated_de"],
        graph.tasks["translated_ja"],
        graph.tasks["polished"].gates,
    )
    assert [step.language for step in german.steps] == ["de", "en"]
    assert {step.prompt for step in german.steps + japanese.steps} == {("To {language}: {text}",)}
    assert (german.steps[1].system, japanese.steps[1].system) == ("Du übersetzt.", None)
    assert (gates.attempts, gates.max_copied, gates.max_missing) == (1, 0.9, 0.5)


def test_language_code_that_yaml_reads_as_boolean_is_error(load_graph):
    with pytest.raises(InputError, match="quote"):
        load_graph("languages: [de, no]")
    assert load_graph("languages: ['no']", classes=["translated"]).labels == ["translated_no"]


def test_sampling_phases_follow_inputs(load_graph):
    hot = {"sampling": {"temperature": 1.5}}
    tasks = {"a": EDIT, "b": EDIT | hot | {"input": "a"}, "c": EDIT | {"input": "b"}, "d": EDIT | hot}
    phases = load_graph(classes=list(tasks), tasks=tasks).list_sampling_phases()
    assert phases == [Sampling(), Sampling(temperature=1.5), Sampling()]


@pytest.mark.parametrize(
    ("tasks", "expected_message"),
    [
        ({"a": EDIT | {"input": "b"}, "b": EDIT | {"input": "a"}}, "form a cycle, a -> b -> a"),
        ({"a": EDIT | {"input": "a"}}, "form a cycle, a -> a"),
        (
            {"a": EDIT | {"input": "generatd"}},
            "`tasks.a.input`: unknown input `generatd`; did you mean `generated`?",
        ),
        ({"a": EDIT | {"prompt": "{text} {author}"}}, "`tasks.a`: unknown placeholder {author}"),
        ({"a": EDIT | {"system": "{desk}"}}, "`keep_columns` of the source `blog`"),
        ({"a": EDIT | {"prompt": "{text} {before}"}}, "unknown placeholder {before}"),
        ({"a": EDIT | {"prompt": "{text.__class__}"}}, "unknown placeholder"),
        ({"a": EDIT | {"prompt": 'As {"a": 1}: {text}'}}, "write a brace itself as {{"),
        ({"a": EDIT | {"prompt": ["{text}", "{text} }"]}}, "`tasks.a.prompt[1]`"),
        ({"a": EDIT | {"prompt": {"text": None}}}, "quote it"),
        ({"a": EDIT | {"prompt": "Simplify it."}}, "lacks the placeholder {text}"),
        ({"a": {"kind": "generated", "prompt": "Write."}}, "ignores the article"),
        ({"a": {"prompt": "{text}"}}, "`kind` is required"),
        ({"a": {"kind": "edited"}}, "`prompt` is required"),
        ({"human": EDIT}, "reserved"),
        ({"translated_de": {"system": "Hallo."}}, "whose language is not in `languages`"),
        ({"a": ROUND_TRIP}, "requires `steps`"),
        ({"a": ROUND_TRIP | {"steps": [{"language": "de"}]}}, "add a last step"),
        ({"a": ROUND_TRIP | {"steps": [{"language": "German"}, {}]}}, "did you mean `de`?"),
        ({"a": EDIT | {"sources": ["nwes"]}}, "unknown source `nwes`"),
        ({"a": EDIT | {"sources": "news"}, "b": EDIT | {"input": "a", "sources": "blog"}}, "none in common"),
        ({"a": EDIT | {"scope": "span", "input": "generated"}}, "require `input: text`"),
        ({"a": EDIT | {"input": "title"}}, "requires `kind: generated`"),
        ({"a": EDIT | {"gates": {"max_copeid": 1}}}, "did you mean `max_copied`?"),
    ],
)
def test_invalid_task_is_error(load_graph, tasks, expected_message):
    with pytest.raises(InputError) as error:
        load_graph(tasks=tasks, classes=["generated"])
    assert expected_message in str(error.value)
