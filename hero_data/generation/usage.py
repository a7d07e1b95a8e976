"""The tokens and the time that a generator's rows and rejects consumed."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from hero_data.corpus.schema import CorpusRecord, Row
from hero_data.corpus.token_uses import TOKEN_USES
from hero_data.engine.protocol import FINISH_REASONS
from hero_data.generation.executor import Executor
from hero_data.generation.job import Job
from hero_data.generation.outcomes import OutputSpec
from hero_data.generation.response_cache import Response
from hero_data.generation.token_accounting import attribute_output_tokens

log = logging.getLogger(__name__)


@dataclass
class Usage:
    response_count: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    runs: dict[float, float] = field(default_factory=dict)  # start time -> time of the last response
    origins: list[dict[str, Any]] = field(default_factory=list)
    tokens_by_use: Counter[str] = field(default_factory=Counter)  # sums to `output_tokens`

    def add_article(
        self, job: Job, executor: Executor, responses: Sequence[Response], records: Iterable[CorpusRecord]
    ) -> None:
        """Add the `responses` of a finished `executor`. `records` are the final ones of all jobs."""
        owners = (job.generator.name, job.decoding), (None, None)
        rows = {
            OutputSpec(record.label, record.extent, record.attack): record
            for record in records
            if isinstance(record, Row) and (record.generator, record.decoding) in owners
        }
        self.tokens_by_use += attribute_output_tokens(executor, responses, rows)
        for response in responses:
            self.add_response(response)

    def add_response(self, response: Response) -> None:
        origin = {"engine": response.engine, "commit": response.commit, "sampling": response.sampling}
        if response.model:
            origin["model"] = response.model
        runs = {response.run_started: response.arrived}
        origins = [origin] if response.finish in FINISH_REASONS else []
        self.add_usage(Usage(1, response.input_tokens, response.output_tokens, runs, origins))

    def add_usage(self, other: Usage) -> None:
        self.response_count += other.response_count
        self.input_tokens += other.input_tokens
        self.output_tokens += other.output_tokens
        self.tokens_by_use.update(other.tokens_by_use)
        self.runs |= {start: max(end, self.runs.get(start, 0)) for start, end in other.runs.items()}
        self.origins += [origin for origin in other.origins if origin not in self.origins]

    def build_summary(self) -> dict[str, Any]:
        for key in ("commit", "model"):
            if len(values := {origin[key] for origin in self.origins if origin.get(key)}) > 1:
                log.warning("One generator has rows from each %s of: %s", key, ", ".join(sorted(values)))
        return {
            "answers": self.response_count,
            "input_tokens": self.input_tokens,
            "output_tokens": self.output_tokens,
            "output_tokens_by_use": {use: self.tokens_by_use[use] for use in TOKEN_USES},
            "seconds": round(sum(end - start for start, end in self.runs.items()), 1),
            "origins": self.origins,
        }
