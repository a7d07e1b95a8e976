"""The settings that a corpus publishes: no local path, server address or request extra."""

from typing import Any

from hero_data.generation.prompts import load_prompts
from hero_data.manifest.schema import Manifest
from hero_data.runtime.redaction import extract_file_name, redact_location

PRIVATE_GENERATOR_KEYS = {"base_url": True, "api_key_env": True, "extra_body": True}
PRIVATE_ENGINE_KEYS = {"executable", "args"}


def describe_manifest(manifest: Manifest) -> dict[str, Any]:
    """`prompts` and `tasks` are omitted because corpus.json has their effective values."""
    private_keys: dict[str, Any] = {
        "prompts": True,
        "tasks": True,
        "generators": {"__all__": PRIVATE_GENERATOR_KEYS | {"engine": PRIVATE_ENGINE_KEYS}},
    }
    settings = manifest.model_dump(mode="json", exclude=private_keys)
    for source in settings["sources"]:
        is_hub = source["format"] == "huggingface" or source["path"].startswith("hf://")
        source["path"] = (redact_location if is_hub else extract_file_name)(source["path"])
    return settings | {key: redact_values(settings[key]) for key in ("generators", "gates")}


def describe_tasks(manifest: Manifest) -> dict[str, Any]:
    """Return `tasks`, with their effective settings, and `prompts`: the prompt files that a task uses."""
    prompts = load_prompts(manifest.prompts)
    tasks = manifest.create_task_graph(prompts).tasks
    templates = {template for task in tasks.values() for step in task.steps for template in step.prompt}
    settings = {
        label: task.model_dump(mode="json", exclude={"prompt", "system"}) for label, task in tasks.items()
    }
    return {
        "prompts": {name: template for name, template in prompts.items() if template in templates},
        "tasks": {label: task | {"gates": redact_values(task["gates"])} for label, task in settings.items()},
    }


def redact_values(value: Any) -> Any:
    """Apply `redact_location` to each string in the JSON value `value`."""
    if isinstance(value, dict):
        return {key: redact_values(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(redact_values, value))
    return redact_location(value) if isinstance(value, str) else value
