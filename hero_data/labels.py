"""Splits, and what the commands know about a class. The classes are declared in prompts/tasks.yaml."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, get_args

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)


Kind = Literal["human", "generated", "edited", "translated"]
Scope = Literal["document", "passages", "suffix", "span"]


@dataclass(frozen=True)
class LabelInfo:
    """What the commands know about a class. The fields are keys of `labels` in corpus.json."""

    kind: Kind
    parent: str | None = None  # the label of its input; None for text that is written from the title
    scope: Scope = "document"
    language: str | None = None  # the first pivot language

    @property
    def is_mixed(self) -> bool:
        """Whether a text of this class has human and machine spans."""
        return self.scope in ("suffix", "span")


def resolve_kind(label: str, infos: Mapping[str, LabelInfo]) -> Kind:
    """Return the kind of `label`, or `generated` if it derives from generated text."""
    info = infos[label]
    if info.parent and info.parent in infos and resolve_kind(info.parent, infos) == "generated":
        return "generated"
    return info.kind


HUMAN = "human"
MACHINE = "machine"  # a binary detector's class for every label except human
