"""Runs the task graph on one article: a synchronous function from responses to outcomes or missing requests.

It can be called again after responses have arrived, and gates each response once.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

from hero_data.engine.protocol import FINISH_REASONS
from hero_data.generation.chain import EXACT_ROUND_TRIP, Chain
from hero_data.generation.excerpts import Excerpts, Selection, extract_prefix
from hero_data.generation.outcomes import (
    HUMAN_OUTPUT,
    Document,
    GeneratedText,
    OutputSpec,
    Pending,
    Rejection,
    ResponseKeys,
    iter_outputs,
)
from hero_data.generation.passage_trimming import is_trimmable, list_length_references, trim_passages
from hero_data.generation.request import Request
from hero_data.generation.response_cache import Response
from hero_data.generation.response_lookup import ResponseLookup
from hero_data.labels import HUMAN
from hero_data.manifest.task_graph import TaskGraph
from hero_data.manifest.tasks import TITLE, Task
from hero_data.text.language import CORPUS_LANGUAGE
from hero_data.text.passages import split_passages
from hero_data.text.similarity import has_same_words

type Outcome = Document | Rejection | Pending
type StepResult = GeneratedText | Rejection | Pending


@dataclass
class StepState:
    chain: Chain
    index: int
    request: Request
    response: Response | None = None
    result: GeneratedText | Rejection | None = None


class Executor:
    def __init__(
        self, excerpts: Excerpts, graph: TaskGraph, lookup: ResponseLookup, attacks_human: bool
    ) -> None:
        """`attacks_human` is true for the one generator that writes the attacked copies of the human row."""
        self.excerpts, self.graph, self.lookup, self.attacks_human = excerpts, graph, lookup, attacks_human
        self.steps: dict[tuple[Chain, int, int], StepState] = {}
        self.outcomes: dict[OutputSpec, Document | Rejection] = {}
        self._chains: dict[OutputSpec, tuple[Selection, list[Chain]]] = {}

    @cached_property
    def outputs(self) -> list[OutputSpec]:
        outputs = list(iter_outputs(self.excerpts.article, self.excerpts.manifest, self.graph))
        targets = [HUMAN_OUTPUT] if self.attacks_human else []
        targets += (output for output in outputs if output.label in self.graph.labels)
        return outputs + [replace(target, attack=name) for name in self.graph.attacks for target in targets]

    @property
    def used_responses(self) -> list[Response]:
        return list(
            {step.request.key: step.response for step in self.steps.values() if step.response}.values()
        )

    def find_missing_requests(self) -> list[list[Request]]:
        """Return the requests that each unfinished output needs next."""
        return [
            outcome.requests for outcome in map(self.run_output, self.outputs) if isinstance(outcome, Pending)
        ]

    def find_successful_prompt(self) -> str | None:
        """Return the prompt of a response that has been used, and has text."""
        for step in self.steps.values():
            if step.response and step.response.is_final and step.response.text.strip():
                return step.request.prompt
        return None

    def run_output(self, output: OutputSpec) -> Outcome:
        if output in self.outcomes:
            return self.outcomes[output]
        if output.attack:
            outcome = self._run_attack(output, output.attack)
        elif output == HUMAN_OUTPUT:
            outcome = Document.from_article(self.excerpts)
        else:
            outcome = self._run_task(output, self.graph.tasks[output.label])
        if not isinstance(outcome, Pending):
            self.outcomes[output] = outcome
        return outcome

    def _run_task(self, output: OutputSpec, task: Task) -> Outcome:
        if output not in self._chains:
            if not isinstance(selection := self._select_input(output, task), Selection):
                return selection
            if not is_trimmable(output, task, self.excerpts.manifest):
                self._chains[output] = selection, self._create_chains(output.label, task, selection)
            elif isinstance(texts := self._get_reference_texts(task), Pending):
                return texts
            else:
                chains = self._create_chains(output.label, task, selection)
                self._chains[output] = trim_passages(selection, chains, texts, self.lookup.responses)
        selection, chains = self._chains[output]
        if not isinstance(results := self._run_chains(chains), list):
            return results
        text = " ".join(result.text for result in results)
        raw_text = "\n\n".join(result.raw_text for result in results)
        is_checked = task.pivot_languages and "copy" not in task.effective_gates.disabled
        if is_checked and has_same_words(text, selection.text):
            return Rejection(EXACT_ROUND_TRIP.reason, EXACT_ROUND_TRIP.detail, raw_text)
        segments = [(selection.before, HUMAN), (f"{text} ", output.label), (selection.after, HUMAN)]
        return Document(
            tuple(segment for segment in segments if segment[0]),
            raw_text,
            pivot_text="\n\n".join(filter(None, (result.pivot_text for result in results))) or None,
            original=selection.text,
            sentence_count=chains[0].sentence_count if task.kind == "generated" else None,
            prompt_id=",".join(map(str, chains[0].prompt_indices)),
            keys=self._collect_response_keys(chains, results),
        )

    def _select_input(self, output: OutputSpec, task: Task) -> Selection | Rejection | Pending:
        excerpts = self.excerpts
        if task.label_info.is_mixed:
            select = excerpts.select_suffix if task.scope == "suffix" else excerpts.select_span
            detail = f"the article has no {task.scope} to replace"
            return select(output.label) or Rejection("too_few_sentences", detail)
        if output.extent and output.extent < 1:
            return excerpts.select_extent(output.extent)
        if not isinstance(text := self._get_input_text(task), str):
            return text
        if task.kind != "generated":
            return Selection(text)
        return Selection(excerpts.prefix, sentence_count=excerpts.sentence_count, material=text)

    def _get_input_text(self, task: Task) -> str | Rejection | Pending:
        if not task.parent:
            return self.excerpts.article.title if task.input == TITLE else self.excerpts.prefix
        extent = 1.0 if self.graph.tasks[task.parent].use_extents else None
        parent = self.run_output(OutputSpec(task.parent, extent))
        if isinstance(parent, Rejection):
            return Rejection(
                f"no_{task.parent}_text", f"the {task.parent} text was rejected: {parent.reason}"
            )
        if isinstance(parent, Pending):
            return parent
        return extract_prefix(parent.text.rstrip(), self.excerpts.manifest.window_tokens)

    def _get_reference_texts(self, task: Task) -> list[str] | Pending:
        """Return the texts whose length limits how much of its input `task` needs."""
        outcomes = [
            self.run_output(output)
            for output in self._length_references
            # A task with other sampling may run in a later phase.
            if all(other.sampling == task.sampling for other in self.graph.lineages[output.label])
        ]
        pending = next((outcome for outcome in outcomes if isinstance(outcome, Pending)), None)
        return pending or [outcome.text for outcome in outcomes if isinstance(outcome, Document)]

    @cached_property
    def _length_references(self) -> list[OutputSpec]:
        return list_length_references(self.outputs, self.graph, self.excerpts)

    def _create_chains(self, label: str, task: Task, selection: Selection) -> list[Chain]:
        excerpts, selections = self.excerpts, [selection]
        if task.scope == "passages" and (size := excerpts.manifest.passage_tokens):
            selections = [Selection(passage.strip()) for passage in split_passages(selection.text, size)]
        is_from_title = self.graph.lineages[label][0].input == TITLE
        title = excerpts.article.title if is_from_title else excerpts.explicit_title
        is_full_text = len(selections) == 1 and not selection.before and not selection.after
        return [
            Chain(label, task, excerpts, passage, title, self.graph.priorities[label], index, is_full_text)
            for index, passage in enumerate(selections)
        ]

    def _run_attack(self, output: OutputSpec, attack: str) -> Outcome:
        """Rewrite each segment separately, so that it retains its label."""
        target = self.run_output(replace(output, attack=None))
        if isinstance(target, Rejection):
            return Rejection("nothing_to_attack", f"the unattacked text was rejected: {target.reason}")
        if isinstance(target, Pending):
            return target
        if output.label != HUMAN and is_trimmable(
            output, self.graph.tasks[output.label], self.excerpts.manifest
        ):
            # Its only human segment is the first sentence, which cleaning drops.
            target = replace(target, segments=((target.text, output.label),))
        if output not in self._chains:
            window_tokens, task = self.excerpts.manifest.window_tokens, self.graph.attacks[attack]
            selections = [
                Selection(extract_prefix(text.strip(), window_tokens)) for text, _ in target.segments
            ]
            self._chains[output] = (
                selections[0],
                [
                    Chain(attack, task, self.excerpts, selection, "", 0, index, len(selections) == 1)
                    for index, selection in enumerate(selections)
                ],
            )
        chains = self._chains[output][1]
        if not isinstance(results := self._run_chains(chains), list):
            return results
        pairs = zip(results, target.segments, strict=True)
        segments = tuple((f"{result.text} ", label) for result, (_, label) in pairs)
        raw_text = "\n\n".join(result.raw_text for result in results)
        keys = self._collect_response_keys(chains, results)
        return Document(segments, raw_text, prompt_id=target.prompt_id, keys=keys)

    def _collect_response_keys(self, chains: list[Chain], results: list[GeneratedText]) -> ResponseKeys:
        final, intermediate, failed = list[str](), list[str](), list[str]()
        for chain, result in zip(chains, results, strict=True):
            indices = range(len(chain.task.steps))
            for index, attempt in product(indices, range(result.attempt + 1)):
                keys = failed if attempt < result.attempt else intermediate if index < indices[-1] else final
                if state := self.steps.get((chain, index, attempt)):
                    keys.append(state.request.key)
        return ResponseKeys(tuple(final), tuple(intermediate), tuple(failed))

    def _run_chains(self, chains: list[Chain]) -> list[GeneratedText] | Rejection | Pending:
        """A rejection takes precedence, since the responses that the other chains lack would be unused.

        The chains after a rejected one run too, so that `used_responses` includes what they have cost.
        """
        results = list(map(self._run_attempts, chains))
        if rejection := next((result for result in results if isinstance(result, Rejection)), None):
            return rejection
        requests = [
            request for result in results if isinstance(result, Pending) for request in result.requests
        ]
        return (
            Pending(requests) if requests else [item for item in results if isinstance(item, GeneratedText)]
        )

    def _run_attempts(self, chain: Chain) -> StepResult:
        """A retry repeats every step, because an earlier step can cause the failure of a later one."""
        for attempt in range(self.lookup.count_attempts(chain.task)):
            result = self._run_steps(chain, attempt)
            if not (isinstance(result, Rejection) and result.is_retryable):
                break
        return result

    def _run_steps(self, chain: Chain, attempt: int) -> StepResult:
        text, pivot_text = chain.input_text, None
        for index, step in enumerate(chain.task.steps):
            if (state := self.steps.get((chain, index, attempt))) is None:
                state = StepState(chain, index, chain.create_request(index, text, attempt))
                self.steps[chain, index, attempt] = state
            if state.result is None:
                state.result = self.resolve_step(state)
            if not isinstance(state.result, GeneratedText):
                return state.result or Pending([state.request])
            text, raw_text = state.result.text, state.result.raw_text
            if step.language != CORPUS_LANGUAGE:
                pivot_text = pivot_text or text
        return GeneratedText(text, raw_text, pivot_text, attempt)

    def resolve_step(self, state: StepState) -> GeneratedText | Rejection | None:
        """Return the result of the gates, or None if the response is not cached."""
        chain = state.chain
        state.response = response = self.lookup.find_response(state.request, chain.task)
        if response is None:
            return None
        if response.finish not in FINISH_REASONS:
            return Rejection(response.finish, response.text, is_retryable=False)
        candidate = chain.create_candidate(state.index, state.request, response, self.lookup.generator)
        if failure := chain.find_failure(state.index, candidate):
            return Rejection(failure.reason, failure.detail, response.text)
        return GeneratedText(candidate.text, response.text)
