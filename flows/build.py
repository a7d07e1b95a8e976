"""The `build-corpus` flow: each step of a build is a task."""

import os
from contextlib import ExitStack
from functools import partial
from importlib.util import find_spec

from prefect import flow
from prefect.artifacts import create_markdown_artifact

from hero_data.corpus.card import escape_markdown, format_label_counts
from hero_data.errors import InputError
from hero_data.flows.supervision import supervise_run
from hero_data.flows.tasks import run_task
from hero_data.pipeline import build


@flow(name="build-corpus", persist_result=False)
def build_corpus(
    manifest: str = "demo",
    out: str = "corpus/demo",
    limit: int | None = None,
    ray: str | None = None,
    overwrite: bool = False,
    max_tokens: int | None = None,
) -> build.BuildResult:
    """Build a labelled corpus. `manifest` is a path or a bundled name; `ray` is `local` or an address."""
    steps = build.Steps(**{name: partial(run_task, step, name) for name, step in vars(build.Steps()).items()})
    with supervise_run(), ExitStack() as stack:
        if ray:
            if not find_spec("prefect_ray"):
                raise InputError("Ray is not installed. Install hero-data's `ray` extra on every node.")
            if ray == "local":
                # Despite its name, this binds Ray to loopback. Ray reads it at import.
                os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
            from hero_data.flows.ray_cluster import connect_cluster

            steps = stack.enter_context(connect_cluster(ray, steps))
        result = build.build_corpus(manifest, out, limit, steps, overwrite=overwrite, max_tokens=max_tokens)
    notes = filter(None, [result.corpus.metadata["note"], *result.warnings])
    markdown = "\n\n".join([format_label_counts(result.corpus), *map(escape_markdown, notes)])
    create_markdown_artifact(markdown, key="rows-and-rejects", description="Rows and rejects by class")
    return result
