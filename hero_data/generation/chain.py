"""The steps of one task on one passage or text: the request of each, and the gates of its response."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

from hero_data.engine.embeddings import embed_sentences
from hero_data.engine.special_tokens import get_special_tokens
from hero_data.generation.excerpts import Excerpts, Selection
from hero_data.generation.gates import Candidate, GateFailure, Mode, align_candidate, find_first_failure
from hero_data.generation.request import Request
from hero_data.generation.response_cache import Response
from hero_data.manifest.gates import Gates
from hero_data.manifest.generator import Generator
from hero_data.manifest.tasks import Task
from hero_data.runtime.storage import compute_digest
from hero_data.text.language import CORPUS_LANGUAGE, LANGUAGE_NAMES
from hero_data.text.length_matching import truncate_to_nearest
from hero_data.text.seams import trim_insertion
from hero_data.text.sentences import drop_first_sentence, drop_unfinished_sentence, split_sentences
from hero_data.text.similarity import has_same_words
from hero_data.text.templates import list_placeholders, render_template
from hero_data.text.tokens import count_tokens
from hero_data.text.unwrapping.unwrap import unwrap_response

GAP_MARKER = "[...]"
MIN_SUFFIX_TOKENS = 32
EXACT_ROUND_TRIP = GateFailure("copy", "the round trip returned the words of the original")
# An intermediate text, such as an outline, is not expected to resemble the original.
FINAL_TEXT_GATES = ("copy", "too_short", "too_long", "placeholder")


@dataclass(frozen=True, eq=False)
class Chain:
    name: str
    task: Task
    excerpts: Excerpts
    selection: Selection
    title: str  # removed if a response starts with it
    priority: int
    passage_index: int = 0
    is_full_text: bool = True

    @cached_property
    def prompt_indices(self) -> list[int]:
        """By rendezvous hashing, so that a new alternative changes the prompts of only its own articles."""
        rank = partial(
            compute_digest, self.excerpts.manifest.seed, self.excerpts.article.source_id, self.name
        )
        return [
            max(range(len(step.prompt)), key=partial(rank, index)) if len(step.prompt) > 1 else 0
            for index, step in enumerate(self.task.steps)
        ]

    @cached_property
    def sentence_count(self) -> int:
        return self.selection.sentence_count or len(split_sentences(self.selection.text))

    @property
    def input_text(self) -> str:
        """The first step's {text}. A model that writes new text does not see what it replaces."""
        selection = self.selection
        if selection.material is not None:
            return selection.material
        if self.task.kind != "generated" or not selection.before:
            return selection.text
        return (
            f"{selection.before}{GAP_MARKER} {selection.after}"
            if selection.after
            else selection.before.strip()
        )

    def create_request(self, step_index: int, input_text: str, attempt: int) -> Request:
        step, article, mode = self.task.steps[step_index], self.excerpts.article, self._get_mode(step_index)
        template = self._get_template(step_index)
        needs_count = mode == "generate" or "sentences" in list_placeholders(f"{template}{step.system}")
        sentence_count = self.sentence_count if needs_count else 0
        values: dict[str, object] = dict(article.metadata)
        if self.task.label_info.is_mixed:
            values |= {"before": self.selection.before.strip(), "after": self.selection.after}
        values |= {
            "text": input_text,
            "title": article.title,
            "sentences": sentence_count,
            "language": LANGUAGE_NAMES[step.language],
        }
        return Request(
            task=self.name,
            mode=mode,
            source_id=article.source_id,
            prompt=render_template(template, values),
            input_text=input_text,
            original=self.selection.text,
            language=step.language,
            system=step.system and render_template(step.system, values),
            sampling=self.task.sampling,
            sentence_count=sentence_count,
            window_tokens=self._gap_tokens if self._fills_gap(step_index) else self._window_tokens,
            passage_index=self.passage_index,
            attempt=attempt,
            # A retry goes first: if it fails, the text is rejected before its other passages are sent.
            priority=self.priority + step_index + (0.5 if attempt else 0),
        )

    def create_candidate(
        self, step_index: int, request: Request, response: Response, generator: Generator
    ) -> Candidate:
        text = unwrap_response(
            response.text,
            prompt=request.prompt,
            input_text=request.input_text,
            title=self.title,
            special_tokens=get_special_tokens(generator, response.text),
        )
        is_truncated, window_tokens = response.finish == "length", request.window_tokens
        # A continuation is requested for the rest of the article, but its reference ends with the window.
        may_exceed_window = is_truncated or self.task.scope == "suffix"
        is_window_full = (
            may_exceed_window and window_tokens is not None and count_tokens(text) >= window_tokens
        )
        if is_window_full:
            text = drop_unfinished_sentence(text)
        is_insertion = self.task.label_info.is_mixed and self._is_last(step_index)
        context = self.selection.before + self.selection.after if is_insertion else ""
        if is_insertion:
            text = trim_insertion(text, context if request.mode == "generate" else "")
        if text and self._fills_gap(step_index):
            # A longer text would push a late span out of the window, and leave only the early ones.
            text = trim_insertion(truncate_to_nearest(text, self._gap_tokens), context)
        candidate = Candidate(
            request.mode,
            text,
            response.finish,
            request.language,
            request.input_text,
            request.original,
            is_window_full,
            # The token budget can end a response inside a character.
            has_replacement_character="\ufffd"
            in (response.text.rstrip("\ufffd") if is_truncated else response.text),
            context=context,
            instruction=self._get_template(step_index) if context and request.mode == "generate" else "",
            pivot_languages=tuple(self.task.pivot_languages),
        )
        return align_candidate(candidate, partial(embed_sentences, self.task.effective_gates.embedding_model))

    def get_gates(self, step_index: int) -> Gates:
        gates = self.task.effective_gates
        if self._is_last(step_index) or self._get_mode(step_index) != "generate":
            return gates
        return gates.model_copy(update={"disabled": (*gates.disabled, *FINAL_TEXT_GATES)})

    def find_failure(self, step_index: int, candidate: Candidate) -> GateFailure | None:
        gates = self.get_gates(step_index)
        if failure := find_first_failure(candidate, gates):
            return replace(failure, detail=self._format_location(step_index) + failure.detail)
        if not (self.is_full_text and self._is_last(step_index)):
            return None
        if "empty" not in gates.disabled and not drop_first_sentence(self.selection.before + candidate.text):
            return GateFailure("empty", "nothing follows its first sentence")
        is_checked = candidate.mode == "translate_back" and "copy" not in gates.disabled
        return EXACT_ROUND_TRIP if is_checked and has_same_words(candidate.text, candidate.original) else None

    @cached_property
    def _window_tokens(self) -> int | None:
        window_tokens = self.excerpts.manifest.window_tokens
        # Text follows such a response, or it is translated again, so it must be complete.
        if window_tokens is None or self.task.pivot_languages or self.task.scope in ("passages", "span"):
            return None
        if self.task.scope != "suffix":
            return window_tokens
        return max(
            MIN_SUFFIX_TOKENS, window_tokens - count_tokens(drop_first_sentence(self.selection.before))
        )

    @cached_property
    def _gap_tokens(self) -> int:
        return count_tokens(self.selection.text)

    def _fills_gap(self, step_index: int) -> bool:
        return self.task.scope == "span" and self.task.kind == "generated" and self._is_last(step_index)

    def _get_template(self, step_index: int) -> str:
        return self.task.steps[step_index].prompt[self.prompt_indices[step_index]]

    def _is_last(self, step_index: int) -> bool:
        return step_index == len(self.task.steps) - 1

    def _get_mode(self, step_index: int) -> Mode:
        steps = self.task.steps
        if self.task.kind == "generated":
            return "generate"
        if steps[step_index].language != CORPUS_LANGUAGE:
            return "translate"
        if step_index and steps[step_index - 1].language != CORPUS_LANGUAGE:
            return "translate_back"
        return "edit" if self._is_last(step_index) else "generate"

    def _format_location(self, step_index: int) -> str:
        directions = {"translate": "forward", "translate_back": "backward"}
        direction = directions.get(self._get_mode(step_index))
        parts = [f"passage {self.passage_index + 1}"] if direction or self.task.scope == "passages" else []
        if len(self.task.steps) > 1:
            parts.append(direction or f"step {step_index + 1}")
        return f"{', '.join(parts)}: " if parts else ""
