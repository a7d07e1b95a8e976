"""The checks of a task that need its merged keys, and the manifest's sources."""

from collections.abc import Sequence

from hero_data.manifest.source import Source
from hero_data.manifest.task_graph import TaskGraph
from hero_data.manifest.tasks import TEXT, TITLE, Task
from hero_data.text.language import CORPUS_LANGUAGE
from hero_data.text.templates import BRACE_HINT, list_placeholders

PLACEHOLDERS = ("text", "title", "sentences", "language")
CONTEXT_PLACEHOLDERS = ("before", "after")  # the human text around the part that a task replaces


def validate_tasks(graph: TaskGraph, sources: Sequence[Source]) -> None:
    """Raise `ValueError` for the first invalid task."""
    source_names = [source.name for source in sources]
    for label, task in graph.tasks.items():
        try:
            if unknown_names := set(task.sources or ()) - set(source_names):
                raise ValueError(f"unknown source `{min(unknown_names)}`; use {', '.join(source_names)}")
            selections = [ancestor.sources for ancestor in graph.lineages[label] if ancestor.sources]
            selected_sources = [item for item in sources if all(item.name in names for names in selections)]
            if not selected_sources:
                raise ValueError(f"its `sources` have none in common with those of its input `{task.input}`")
            _validate_structure(task)
            _validate_templates(task, selected_sources)
        except ValueError as error:
            raise ValueError(f"`tasks.{label}`: {error}") from None


def _validate_structure(task: Task) -> None:
    if task.kind is None:
        raise ValueError("`kind` is required: generated, edited or translated")
    if not all(step.prompt for step in task.steps):
        raise ValueError("`prompt` is required, in the task or in each of its `steps`")
    if task.steps[-1].language != CORPUS_LANGUAGE:
        raise ValueError(f"every row is in `{CORPUS_LANGUAGE}`, so add a last step with that `language`")
    if task.kind == "translated" and not task.pivot_languages:
        raise ValueError("`kind: translated` requires `steps`, one of them with another `language`")
    if task.kind != "generated" and task.input == TITLE:
        raise ValueError("`input: title` requires `kind: generated`")
    if task.kind == "generated" and (task.scope == "passages" or task.use_extents):
        raise ValueError("`scope: passages` and `use_extents` require `kind: edited` or `kind: translated`")
    if task.input != TEXT and (task.label_info.is_mixed or task.use_extents):
        raise ValueError("`scope: suffix`, `scope: span` and `use_extents` require `input: text`")
    if task.label_info.is_mixed and task.use_extents:
        raise ValueError(f"`scope: {task.scope}` requires `use_extents: false`")
    if task.effective_gates.min_length_ratio >= task.effective_gates.max_length_ratio:
        raise ValueError("`gates.min_length_ratio` must be below `gates.max_length_ratio`")


def _validate_templates(task: Task, sources: Sequence[Source]) -> None:
    builtin_names = (*PLACEHOLDERS, *(CONTEXT_PLACEHOLDERS if task.label_info.is_mixed else ()))
    for index, step in enumerate(task.steps):
        for prompt in step.prompt:
            names = {*list_placeholders(prompt), *list_placeholders(step.system or "")}
            for source in sources:
                valid_names = [*builtin_names, *source.keep_columns]
                if unknown_names := names - set(valid_names):
                    raise ValueError(
                        f"unknown placeholder {{{min(unknown_names)}}}; use any of {', '.join(valid_names)}, "
                        f"add the column to `keep_columns` of the source `{source.name}`, or {BRACE_HINT}"
                    )
            if task.kind == "generated" and not index and not task.parent:
                if not names - {"sentences", "language"}:
                    raise ValueError("a prompt has neither {title} nor {text}, so it ignores the article")
            elif "text" not in names:
                raise ValueError("a prompt lacks the placeholder {text}, so it ignores its input")
