"""The tasks of a manifest, merged with the bundled ones, validated, and in dependency order."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from pydantic import BaseModel

from hero_data.labels import HUMAN, MACHINE, LabelInfo
from hero_data.manifest.gates import Gates
from hero_data.manifest.sampling import Sampling
from hero_data.manifest.tasks import TEXT, TITLE, Task, find_bundled_label, load_bundled_tasks


@dataclass(frozen=True)
class TaskGraph:
    """Each task has its effective gates, and each step its prompts and system message."""

    tasks: dict[str, Task]  # by label; includes those that are only the input of another task
    labels: list[str]  # the machine classes to publish
    attacks: dict[str, Task]

    @cached_property
    def label_infos(self) -> dict[str, LabelInfo]:
        return {HUMAN: LabelInfo("human")} | {label: task.label_info for label, task in self.tasks.items()}

    @property
    def all_tasks(self) -> list[Task]:
        return [*self.tasks.values(), *self.attacks.values()]

    @property
    def embedding_models(self) -> list[str]:
        """The models of the gates. Only a generated text is not aligned with its input."""
        tasks = (task for task in self.all_tasks if task.kind != "generated")
        return sorted({task.effective_gates.embedding_model for task in tasks})

    @cached_property
    def lineages(self) -> dict[str, list[Task]]:
        """For each label, the tasks from the one that reads the article to its own."""
        lineages: dict[str, list[Task]] = {}
        for label, task in self.tasks.items():
            lineages[label] = [*lineages.get(task.input, []), task]
        return lineages

    @cached_property
    def priorities(self) -> dict[str, int]:
        """The priority of each task's first step; each later step has 1 more.

        Long chains of full texts go first, so that they do not end on an idle engine.
        """
        depths = {label: sum(len(task.steps) for task in tasks) for label, tasks in self.lineages.items()}
        priorities = {}
        for label, (root, *_) in self.lineages.items():
            chain_length = max(depths[other] for other in depths if self.lineages[other][0] is root)
            rank = 0 if root.scope == "passages" else chain_length * max(depths.values())
            priorities[label] = rank + depths[label] - len(self.tasks[label].steps)
        return priorities

    def remove_sampling_overrides(self, decoding: Sampling) -> TaskGraph:
        """Return the graph without the overrides of the values that `decoding` sets, since rows name it."""
        update = dict.fromkeys(decoding.model_dump(include=set(Sampling.model_fields), exclude_none=True))
        tasks = {
            label: task.model_copy(update={"sampling": task.sampling.model_copy(update=update)})
            for label, task in self.tasks.items()
        }
        return replace(self, tasks=tasks)

    def list_sampling_phases(self) -> list[Sampling]:
        """Return the sampling overrides in an order that runs each task no earlier than its input."""
        phases: list[Sampling] = []
        indices: dict[str, int] = {}
        for label, task in self.tasks.items():
            start = indices.get(task.input, 0)
            if task.sampling not in phases[start:]:
                phases.append(task.sampling)
            indices[label] = phases.index(task.sampling, start)
        return [*phases, Sampling()] if self.attacks and phases[-1] != Sampling() else phases


def create_task_graph(
    custom_tasks: Mapping[str, Task],
    classes: Sequence[str] | None,
    languages: Sequence[str],
    attacks: Sequence[str],
    gates: Gates,
    prompts: Mapping[str, str],
) -> TaskGraph:
    """Raise `ValueError` for an unknown name or a cycle. `prompts` replaces bundled prompts, by file name."""
    bundled = load_bundled_tasks()
    definitions = dict(bundled.tasks)
    for file_name, template in prompts.items():
        name = bundled.prompt_files[file_name]
        definitions[name] = definitions[name].model_copy(update={"prompt": (template,)})
    families = {name: task.expand_languages(name, languages) for name, task in definitions.items()}
    # In order of length, so that `translated_de` overrides `translated` wherever it is declared.
    for name in sorted(custom_tasks, key=len):
        if name.lower() in (HUMAN, MACHINE, TITLE, TEXT):
            raise ValueError(f"`tasks.{name}`: this name is reserved; choose another")
        family = next((family for key, family in families.items() if key != name and name in family), None)
        if family is not None:
            task = _merge_settings(family[name], custom_tasks[name])
            family[name] = task.replace_pivot(name.rpartition("_")[2])
        elif not custom_tasks[name].kind and name not in definitions and find_bundled_label(name):
            raise ValueError(f"`tasks` has `{name}`, whose language is not in `languages`")
        else:
            task = _merge_settings(definitions.get(name, Task()), custom_tasks[name])
            families[name] = task.expand_languages(name, languages)
    names = [*definitions, *(name for name in custom_tasks if name in families)]
    tasks = {label: _complete_task(task, gates) for name in names for label, task in families[name].items()}
    if classes is None:
        classes = [*bundled.classes, *custom_tasks]
    selected_labels = {label for name in classes if name != HUMAN for label in _expand_class(name, families)}
    if not selected_labels:
        raise ValueError("`classes`: list at least one class that a generator writes, such as generated")
    labels = [label for label in tasks if label in selected_labels]
    attack_tasks = {name: _complete_task(bundled.attacks[name], gates) for name in attacks}
    return TaskGraph(_select_tasks(tasks, labels), labels, attack_tasks)


def _merge_settings[Settings: BaseModel](base: Settings, overrides: Settings) -> Settings:
    """Return `base` with the keys that `overrides` sets explicitly, at any depth."""
    values = {key: getattr(overrides, key) for key in overrides.model_fields_set}
    for key, value in values.items():
        if isinstance(value, BaseModel) and getattr(base, key) is not None:
            values[key] = _merge_settings(getattr(base, key), value)
    return base.model_copy(update=values)


def _complete_task(task: Task, gates: Gates) -> Task:
    steps = [
        step.model_copy(update={"prompt": step.prompt or task.prompt, "system": step.system or task.system})
        for step in task.steps
    ]
    gates = _merge_settings(gates, task.gates) if task.gates else gates
    return task.model_copy(update={"steps": tuple(steps), "gates": gates})


def _expand_class(name: str, families: Mapping[str, Mapping[str, Task]]) -> Iterable[str]:
    labels = [label for family in families.values() for label in family]
    if name in families or name in labels:
        return families.get(name, [name])
    family_name = name.rpartition("_")[0]
    if family_name in families and family_name not in labels:
        raise ValueError(f"`classes` has `{name}`, whose language is not in `languages`")
    raise ValueError(f"`classes`: unknown class `{name}`; {_suggest_name(name, [HUMAN, *labels])}")


def _select_tasks(tasks: Mapping[str, Task], labels: Sequence[str]) -> dict[str, Task]:
    """Return the tasks of `labels` and their inputs, each after its input."""
    for label, task in tasks.items():
        if task.parent and task.parent not in tasks:
            hint = _suggest_name(task.parent, [TITLE, TEXT, *tasks])
            raise ValueError(f"`tasks.{label}.input`: unknown input `{task.parent}`; {hint}")
    try:
        TopologicalSorter({label: [task.input] for label, task in tasks.items()}).prepare()
    except CycleError as error:
        raise ValueError(f"`tasks`: the inputs form a cycle, {' -> '.join(error.args[1])}") from None

    def list_ancestry(label: str) -> list[str]:
        return [*list_ancestry(tasks[label].input), label] if label in tasks else []

    return {name: tasks[name] for label in labels for name in list_ancestry(label)}


def _suggest_name(name: str, valid_names: Sequence[str]) -> str:
    matches = difflib.get_close_matches(name, valid_names, n=1)
    return f"did you mean `{matches[0]}`?" if matches else f"use any of {', '.join(valid_names)}"
