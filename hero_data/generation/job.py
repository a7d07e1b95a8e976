"""The partition of a build that belongs to one generator and one decoding setting."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import chain, islice
from typing import Any

from upath import UPath

from hero_data.engine.connect import validate_external_servers
from hero_data.engine.model_files import load_model_info
from hero_data.engine.server import validate_managed_server
from hero_data.errors import InputError
from hero_data.generation.excerpts import Excerpts
from hero_data.generation.executor import Executor
from hero_data.generation.response_cache import Response, ResponseCache
from hero_data.generation.response_lookup import ResponseLookup
from hero_data.generation.response_writer import ResponseWriter, open_response_writer
from hero_data.generation.token_budget import TokenBudget
from hero_data.manifest.generator import Generator
from hero_data.manifest.sampling import Sampling
from hero_data.manifest.schema import Manifest, format_generator_name
from hero_data.manifest.task_graph import TaskGraph
from hero_data.runtime.checkpoints import CheckpointStore
from hero_data.runtime.event_loop import run_coroutine
from hero_data.runtime.workers import choose_worker_count
from hero_data.sources.article_store import ArticleStore

MAX_SEARCHED_ARTICLES = 200
# Gating the responses to this much of the article store takes about twice as long as a worker's start.
ARTICLE_BYTES_PER_WORKER = 300_000


@dataclass(frozen=True)
class Job:
    manifest: Manifest
    graph: TaskGraph
    generator: Generator
    directory: UPath
    article_store: ArticleStore
    checkpoints: CheckpointStore  # of its outcomes, by bucket
    decoding: str | None = None  # only the name; its parameters are in `generator.sampling`

    def __getstate__(self) -> dict[str, Any]:
        """Exclude the cached properties, which each process creates for itself."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def name(self) -> str:
        return format_generator_name(self.generator, self.decoding)

    @cached_property
    def response_cache(self) -> ResponseCache:
        return ResponseCache(self.directory, self.generator)

    @cached_property
    def token_budget(self) -> TokenBudget:
        return TokenBudget(self.manifest, self.graph, self.generator)

    def open_response_writer(self) -> ResponseWriter:
        return open_response_writer(self.response_cache, self.article_store.bucket_digits)

    def choose_worker_count(self, buckets: list[str], weight: float = 1, caller_count: int = 1) -> int:
        """Return the number of processes for `weight` times the work of gating `buckets`."""
        if self.directory.protocol == "memory":  # Another process cannot read it.
            return 0
        byte_count = weight * self.article_store.count_bytes(buckets)
        return choose_worker_count(int(byte_count // ARTICLE_BYTES_PER_WORKER), caller_count)

    def read_cached_commit(self) -> str | None:
        """Return the commit of this generator's latest cached response, under any decoding setting."""
        name, configs = self.generator.name, self.manifest.generator_configs
        caches = [ResponseCache(self.directory, config) for config, _ in configs if config.name == name]
        responses = chain.from_iterable(cache.sample_runs() for cache in caches)
        commits = [(response.run_started, response.commit) for response in responses if response.commit]
        return max(commits)[1] if commits else None

    def pin_generator(self) -> Generator:
        """Return `generator`, at the commit of its cached responses if the Hub now has another one."""
        commit = None if self.generator.base_url else self.read_cached_commit()
        if re.fullmatch("[0-9a-f]{40}", commit or "") and load_model_info(self.generator).commit != commit:
            return self.generator.model_copy(update={"revision": commit})
        return self.generator

    def validate_commit(self, commit: str | None) -> None:
        if commit and (cached_commit := self.read_cached_commit()) not in (None, commit):
            raise InputError(
                f"Generator {self.generator.name}: its cached responses are from the weights "
                f"`{cached_commit}`, but its server now runs `{commit}`. Restore those weights, or set a "
                "new `revision` to generate all of its responses again."
            )

    def find_successful_prompt(self) -> str | None:
        """Return a prompt of this job that has a successful response in the cache."""
        for executor in islice(self.iter_executors(self.article_store.buckets), MAX_SEARCHED_ARTICLES):
            executor.find_missing_requests()
            if prompt := executor.find_successful_prompt():
                return prompt
        return None

    def validate_generator(self) -> None:
        """Raise `HeroError` if the generator cannot run. Does not load its model."""
        # The first run needs no probe, because its requests reveal an invalid API key immediately.
        is_first_job = self.name == format_generator_name(*self.manifest.generator_configs[0])
        for index, sampling in enumerate(self.graph.list_sampling_phases()):
            generator = self.pin_generator().override_sampling(sampling)
            if generator.base_url:
                run_coroutine(validate_external_servers(generator, force_probe=index > 0 or not is_first_job))
            else:
                validate_managed_server(generator)

    def create_executor(self, excerpts: Excerpts, responses: dict[str, Response]) -> Executor:
        lookup = ResponseLookup(responses, self.generator, self.token_budget)
        return Executor(excerpts, self.graph, lookup, self._first_jobs[excerpts.article.split] == self.name)

    def load_executors(self, bucket: str) -> Iterator[Executor]:
        all_articles = self.article_store.read_articles(bucket)
        articles = [article for article in all_articles if article.split in self.generator.splits]
        responses = self.response_cache.load_bucket(bucket) if articles else {}
        return (self.create_executor(Excerpts(article, self.manifest), responses) for article in articles)

    def iter_executors(self, buckets: Iterable[str]) -> Iterator[Executor]:
        return chain.from_iterable(map(self.load_executors, buckets))

    def has_missing_requests(self, buckets: Iterable[str], sampling: Sampling | None) -> bool:
        """If `sampling` is set, consider only the requests with those overrides."""
        return any(
            sampling in (None, requests[0].sampling)
            for executor in self.iter_executors(buckets)
            for requests in executor.find_missing_requests()
        )

    @cached_property
    def _first_jobs(self) -> dict[str, str]:
        """By split, the name of the first job that covers it."""
        configs = reversed(self.manifest.generator_configs)
        return {split: format_generator_name(*config) for config in configs for split in config[0].splits}
