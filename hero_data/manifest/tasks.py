"""Tasks, each of which declares how a generator writes one class, and the bundled ones."""

from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from hero_data.labels import HUMAN, LabelInfo, Scope
from hero_data.manifest.gates import Gates
from hero_data.manifest.sampling import Sampling
from hero_data.runtime.config_loader import Name, StrictModel, load_config
from hero_data.text.language import CORPUS_LANGUAGE, LANGUAGE_NAMES
from hero_data.text.templates import list_placeholders

TITLE, TEXT = "title", "text"  # the inputs that are not tasks
PIVOT = "pivot"  # a step's language that stands for each of the manifest's `languages`


def wrap_single_value(values: Any) -> Any:
    return [values] if isinstance(values, str) else values


def validate_language(code: str) -> str:
    if code not in LANGUAGE_NAMES:
        matches = [key for key, name in LANGUAGE_NAMES.items() if code.lower() in (key, name.lower())]
        hint = f"did you mean `{matches[0]}`?" if matches else f"use any of {', '.join(LANGUAGE_NAMES)}"
        raise ValueError(f"unknown language `{code}`; {hint}")
    return code


def _validate_template(template: str) -> str:
    list_placeholders(template)
    return template.strip()


def _reject_unquoted_template(template: Any) -> Any:
    if isinstance(template, dict):
        raise ValueError("YAML reads this as a mapping, since it has `: ` or starts with `{`; quote it")
    return template


Template = Annotated[str, BeforeValidator(_reject_unquoted_template), AfterValidator(_validate_template)]
Prompts = Annotated[
    tuple[Template, ...], BeforeValidator(wrap_single_value), BeforeValidator(_reject_unquoted_template)
]


class Step(StrictModel):
    """One request of a task. `prompt` and `system` default to the task's."""

    prompt: Prompts = ()
    system: Template | None = None
    language: str = CORPUS_LANGUAGE  # of the response

    @field_validator("language")
    @classmethod
    def _validate_language(cls, code: str) -> str:
        return code if code == PIVOT else validate_language(code)


class Task(StrictModel):
    """A manifest's task that has a bundled task's name needs only the keys that differ."""

    kind: Literal["generated", "edited", "translated"] | None = None
    input: Name = TEXT
    prompt: Prompts = ()
    system: Template | None = None
    steps: tuple[Step, ...] = Field(default=(Step(),), min_length=1)
    scope: Scope = "document"
    use_extents: bool = False
    gates: Gates | None = None
    sampling: Sampling = Sampling()
    sources: Annotated[tuple[Name, ...], BeforeValidator(wrap_single_value), Field(min_length=1)] | None = (
        None
    )
    fraction: float = Field(default=1, gt=0, le=1)

    @property
    def parent(self) -> str | None:
        """The task whose text is the input."""
        return None if self.input in (TITLE, TEXT) else self.input

    @property
    def effective_gates(self) -> Gates:
        """In a `TaskGraph`, `gates` includes the manifest's values."""
        assert self.gates
        return self.gates

    @property
    def pivot_languages(self) -> list[str]:
        return [step.language for step in self.steps if step.language != CORPUS_LANGUAGE]

    @property
    def label_info(self) -> LabelInfo:
        assert self.kind
        parent = HUMAN if self.input == TEXT else self.parent
        return LabelInfo(self.kind, parent, self.scope, next(iter(self.pivot_languages), None))

    def expand_languages(self, name: str, languages: Iterable[str]) -> dict[str, Task]:
        """Return a task for each of `languages` by its label, or only this task if it has no pivot step."""
        if PIVOT not in self.pivot_languages:
            return {name: self}
        return {f"{name}_{code}": self.replace_pivot(code) for code in languages}

    def replace_pivot(self, code: str) -> Task:
        update = {"language": code}
        steps = [step.model_copy(update=update) if step.language == PIVOT else step for step in self.steps]
        return self.model_copy(update={"steps": tuple(steps)})


class TaskFile(StrictModel):
    tasks: dict[str, Task]
    classes: tuple[str, ...]
    languages: tuple[str, ...]
    attacks: dict[str, Task]
    prompt_files: dict[str, str]


@cache
def load_bundled_tasks() -> TaskFile:
    return load_config(Path(str(files("hero_data.prompts")), "tasks.yaml"), TaskFile)


def get_paper_labels() -> dict[str, LabelInfo]:
    """Return the classes of a manifest that sets no `classes`, `languages` or `tasks`."""
    bundled = load_bundled_tasks()
    return _describe_bundled_labels(bundled.classes, bundled.languages).copy()


def find_bundled_label(name: str) -> LabelInfo | None:
    return _describe_bundled_labels(tuple(load_bundled_tasks().tasks), tuple(LANGUAGE_NAMES)).get(name)


@cache
def _describe_bundled_labels(names: tuple[str, ...], languages: tuple[str, ...]) -> dict[str, LabelInfo]:
    tasks, codes = load_bundled_tasks().tasks, [code for code in languages if code != CORPUS_LANGUAGE]
    infos = {HUMAN: LabelInfo("human")}
    for name in names:
        infos |= {label: task.label_info for label, task in tasks[name].expand_languages(name, codes).items()}
    return infos
