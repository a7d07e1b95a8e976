"""The manifest's `prompts` directory, whose files replace the prompts of the paper's tasks."""

import difflib
from pathlib import Path

from hero_data.errors import InputError
from hero_data.manifest.tasks import load_bundled_tasks
from hero_data.text.templates import BRACE_HINT, list_placeholders

OPTIONAL_PLACEHOLDERS = {"sentences"}


def load_prompts(directory: str | None) -> dict[str, str]:
    """Return the templates by file name: those in `directory`, and otherwise the bundled ones."""
    bundled = load_bundled_tasks()
    prompts = {name: bundled.tasks[task].prompt[0] for name, task in bundled.prompt_files.items()}
    paths = _find_custom_prompts(Path(directory), list(prompts)) if directory else {}
    return prompts | {name: _read_template(path, prompts[name]) for name, path in paths.items()}


def _find_custom_prompts(directory: Path, valid_names: list[str]) -> dict[str, Path]:
    paths = {path.stem.lower(): path for path in directory.glob("[!.]*.[tT][xX][tT]")}
    names = ", ".join(f"{name}.txt" for name in valid_names)
    if not paths:
        raise InputError(f"{directory}: expected a directory with any of {names}. Correct `prompts`.")
    for name in paths.keys() - valid_names:
        matches = difflib.get_close_matches(name, valid_names, n=1)
        hint = f"Did you mean {matches[0]}.txt?" if matches else f"The prompts are {names}."
        raise InputError(f"{paths[name]}: unknown prompt name, so the file would be ignored. {hint}")
    return paths


def _read_template(path: Path, bundled_template: str) -> str:
    """The file must have the placeholders of `bundled_template`."""
    try:
        template = path.read_text(encoding="utf-8-sig").strip()
        names, valid_names = set(list_placeholders(template)), set(list_placeholders(bundled_template))
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8.") from error
    except ValueError as error:
        raise InputError(f"{path}: {error}.") from error
    if unknown := names - valid_names:
        placeholders = " and ".join(f"{{{name}}}" for name in sorted(valid_names))
        raise InputError(
            f"{path}: unknown placeholder {{{min(unknown)}}}. Use {placeholders}, and {BRACE_HINT}."
        )
    if missing := valid_names - OPTIONAL_PLACEHOLDERS - names:
        raise InputError(f"{path}: lacks the placeholder {{{min(missing)}}}. Add it.")
    return template
