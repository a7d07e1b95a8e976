"""The expected outputs of an article, and their outcomes."""

from collections.abc import Iterator
from dataclasses import dataclass

from hero_data.generation.excerpts import Excerpts
from hero_data.generation.request import Request
from hero_data.labels import HUMAN
from hero_data.manifest.schema import Manifest
from hero_data.manifest.task_graph import TaskGraph
from hero_data.runtime.storage import compute_integer_digest
from hero_data.sources.article import Article


@dataclass(frozen=True, slots=True)
class OutputSpec:
    """A row that is expected for an article and a generator."""

    label: str
    extent: float | None = None
    attack: str | None = None


HUMAN_OUTPUT = OutputSpec(HUMAN)


@dataclass(frozen=True, slots=True)
class GeneratedText:
    text: str  # unwrapped, but not yet normalized
    raw_text: str
    pivot_text: str | None = None
    attempt: int = 0


@dataclass(frozen=True, slots=True)
class ResponseKeys:
    """The cache keys of the responses that one text consumed."""

    final: tuple[str, ...] = ()  # of the last step of each passage
    intermediate: tuple[str, ...] = ()  # of its other steps
    failed: tuple[str, ...] = ()  # of its earlier attempts


@dataclass(frozen=True, slots=True)
class Document:
    """The unwrapped text of a row, as (text, label) segments."""

    segments: tuple[tuple[str, str], ...]
    raw_text: str
    pivot_text: str | None = None
    original: str = ""  # the text that the machine segment replaces
    sentence_count: int | None = None  # as requested
    prompt_id: str | None = None
    keys: ResponseKeys = ResponseKeys()

    @classmethod
    def from_article(cls, excerpts: Excerpts) -> Document:
        return cls(((excerpts.human_text, HUMAN),), excerpts.article.raw_text)

    @property
    def text(self) -> str:
        return "".join(text for text, _ in self.segments)


@dataclass(frozen=True, slots=True)
class Rejection:
    reason: str
    detail: str
    raw_text: str = ""
    is_retryable: bool = True


@dataclass(frozen=True, slots=True)
class Pending:
    """The output needs the responses to `requests`, and possibly later ones."""

    requests: list[Request]


def iter_outputs(article: Article, manifest: Manifest, graph: TaskGraph) -> Iterator[OutputSpec]:
    """Yield the unattacked outputs of one generator, including those that are only inputs."""
    labels: set[str] = set()
    for label, task in graph.tasks.items():
        if (
            (task.parent is None or task.parent in labels)
            and (task.sources is None or article.source in task.sources)
            and (
                task.fraction == 1
                or compute_integer_digest(manifest.seed, article.source_id, label) < task.fraction * 2**64
            )
        ):
            labels.add(label)
            yield from (
                OutputSpec(label, extent) for extent in (manifest.extents if task.use_extents else [None])
            )
