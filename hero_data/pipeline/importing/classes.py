"""The classes of an import: the bundled ones, the user's, and the names that a file has for them."""

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache

from pydantic import TypeAdapter, ValidationError
from upath import UPath

from hero_data.corpus.directory import METADATA_FILE
from hero_data.corpus.label_infos import parse_label_infos, resolve_label_infos
from hero_data.corpus.reader import open_corpus
from hero_data.errors import InputError
from hero_data.labels import HUMAN, MACHINE, LabelInfo
from hero_data.manifest.tasks import find_bundled_label, get_paper_labels, load_bundled_tasks
from hero_data.runtime.config_loader import Name
from hero_data.text.language import LANGUAGE_NAMES

_LANGUAGE_CODES = {name.lower(): code for code, name in LANGUAGE_NAMES.items()}
_NUMBER = re.compile(r"-?\d+(\.\d*)?(e[+-]\d\d?)?", re.ASCII)
_DECLARATION = re.compile(r"(?P<kind>generated|edited|translated)(?::(?P<scope>suffix|span))?")


@dataclass
class LabelResolver:
    overrides: Mapping[str, str]  # from the file's labels to classes
    declared: Mapping[str, LabelInfo]  # take precedence over the bundled classes
    _labels_by_name: dict[str, str] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        for label in self.overrides.values():
            if not self._find_info(label):
                raise InputError(f"`{label}` is not a label. {self._format_hint(label)}")

    @property
    def infos(self) -> dict[str, LabelInfo]:
        """The classes that have been resolved so far, and their ancestors, `human` first."""
        return resolve_label_infos(self._labels_by_name.values(), self.declared)

    def get_info(self, label: str) -> LabelInfo:
        info = self._find_info(label)
        assert info
        return info

    def resolve_label(self, name: str, location: str) -> str:
        """Return the class that the file calls `name`. Raise `InputError` if there is none."""
        if name not in self._labels_by_name:
            if not (label := self._find_override(name) or self._find_class(name)):
                name = name[:100]
                mapping = f"To map it to a class, pass --label '{name}=CLASS'."
                raise InputError(f"{location}: unknown label `{name}`. {self._format_hint(name)} {mapping}")
            self._labels_by_name[name] = label
        return self._labels_by_name[name]

    def is_machine_placeholder(self, name: str) -> bool:
        """Return whether `name` says only that a model wrote a span."""
        return name.lower() in ("", MACHINE) and not self._find_override(name)

    def _find_info(self, label: str) -> LabelInfo | None:
        return self.declared.get(label) or find_bundled_label(label)

    def _find_override(self, name: str) -> str | None:
        key = normalize_identifier(name)
        matches = (label for other, label in self.overrides.items() if normalize_identifier(other) == key)
        return self.overrides.get(name) or next(matches, None)

    def _find_class(self, name: str) -> str | None:
        normalized_name = _normalize_label(name)
        stem, _, language = normalized_name.rpartition("_")
        candidates = [
            name,
            *(label for label in self.declared if _normalize_label(label) == normalized_name),
            HUMAN if normalized_name == "human_written" else normalized_name,
            f"{stem}_{_LANGUAGE_CODES.get(language)}",
        ]
        return next(filter(self._find_info, candidates), None)

    def _format_hint(self, name: str) -> str:
        tasks = [label for label in load_bundled_tasks().tasks if find_bundled_label(label)]
        labels = ", ".join(dict.fromkeys([*get_paper_labels(), *tasks, *self.declared]))
        return f"Use one of {labels}, or declare a class, as in --class '{name}=edited'."


def normalize_identifier(value: str) -> Decimal | str:
    """Return a key that is equal for the spellings of a name or number: spreadsheets save 007 as 7 or 7.0."""
    value = unicodedata.normalize("NFKC", value).casefold()
    return Decimal(value) if _NUMBER.fullmatch(value) else value


def _normalize_label(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_").removeprefix(f"{MACHINE}_")


@cache
def find_bundled_class(scope: str, parent: str | None) -> str:
    """Return the bundled class that is generated, and has `scope` and `parent`."""
    infos = {label: task.label_info for label, task in load_bundled_tasks().tasks.items()}
    expected = "generated", scope, parent
    return next(label for label, info in infos.items() if (info.kind, info.scope, info.parent) == expected)


def parse_class_declarations(classes: Mapping[str, str]) -> dict[str, LabelInfo]:
    """Parse `classes`, which maps a new label to `KIND` or `KIND:SCOPE`. Raise `InputError` if invalid."""
    labels = {}
    for name, declaration in classes.items():
        prefix = f"--class {name}={declaration}"
        if not (match := _DECLARATION.fullmatch(declaration)):
            raise InputError(
                f"{prefix}: the kind must be generated, edited or translated. "
                "For a mixed class, append :suffix or :span."
            )
        if name == MACHINE or find_bundled_label(name):
            raise InputError(f"{prefix}: `{name}` is a bundled or reserved name. Choose another one.")
        try:
            TypeAdapter(Name).validate_python(name)
        except ValidationError as error:
            raise InputError(f"{prefix}: invalid name. {error.errors()[0]['msg']}.") from error
        parent = None if declaration == "generated" else HUMAN
        labels[name] = {"kind": match["kind"], "parent": parent, "scope": match["scope"] or "document"}
    return parse_label_infos(labels)


def read_corpus_labels(location: UPath) -> dict[str, LabelInfo]:
    """Return the classes in the corpus.json of `location`: a corpus, or any path down to its shards."""
    if location.protocol in ("http", "https"):
        return {}
    # Up to `data/<split>/<shard>`. Object storage may deny access to a parent.
    for directory in (location, *list(location.absolute().parents)[:3]):
        with suppress(OSError):
            if (directory / METADATA_FILE).is_file():
                return open_corpus(directory).labels
    return {}
