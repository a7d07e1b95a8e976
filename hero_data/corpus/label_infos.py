"""The classes of a corpus: the key `labels` of corpus.json."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import TypeAdapter

from hero_data.labels import HUMAN, LabelInfo
from hero_data.manifest.tasks import find_bundled_label, get_paper_labels

_ADAPTER = TypeAdapter(dict[str, LabelInfo])


def parse_label_infos(labels: Mapping[str, Any]) -> dict[str, LabelInfo]:
    """Return `labels`, whose values are JSON objects or `LabelInfo`s, with `human` first."""
    return {HUMAN: get_paper_labels()[HUMAN]} | _ADAPTER.validate_python(labels)


def dump_label_infos(labels: dict[str, LabelInfo]) -> dict[str, Any]:
    return _ADAPTER.dump_python(labels)


def resolve_label_infos(names: Iterable[str], declared: Mapping[str, LabelInfo]) -> dict[str, LabelInfo]:
    """Describe `human`, `names` and their ancestors, omitting any that is neither `declared` nor bundled.

    The order is that of `declared`, then the paper's, then alphabetical.
    """
    infos: dict[str, LabelInfo] = {}
    pending = [HUMAN, *names]
    while pending:
        name = pending.pop()
        if name not in infos and (info := declared.get(name) or find_bundled_label(name)):
            infos[name] = info
            pending += filter(None, [info.parent])
    order = [HUMAN, *declared, *get_paper_labels(), *sorted(infos)]
    return {name: infos[name] for name in order if name in infos}
