"""Steps of the library as Prefect tasks."""

from collections.abc import Callable
from typing import Any

from prefect import Task, task
from prefect.cache_policies import NO_CACHE
from prefect.states import Cancelled

from hero_data.flows.supervision import SIGNAL_EXCEPTIONS
from hero_data.flows.ui import forward_to_ui
from hero_data.generation.job import Job
from hero_data.generation.job_group import JobGroup


def create_task(step: Callable[..., Any], name: str, *arguments: Any) -> Task:
    """Bind `arguments` in a closure, because Prefect traverses and copies the parameters of a task."""

    # The response cache handles resuming, so Prefect persists no results.
    @task(name=name, task_run_name=name, cache_policy=NO_CACHE, persist_result=False)
    def run_step() -> Any:
        with forward_to_ui():
            return step(*arguments)

    return run_step


def run_task(step: Callable[..., Any], name: str, *arguments: Any) -> Any:
    """Run `step` as a task. If a signal interrupts it, end the task as Cancelled and raise the exception."""
    if isinstance(arguments[0], Job | JobGroup):
        name = f"{name} {arguments[0].name}"
    interruption = None

    def run_until_interrupted() -> Any:
        nonlocal interruption
        try:
            return step(*arguments)
        except SIGNAL_EXCEPTIONS as error:
            interruption = error
            return Cancelled()

    result = create_task(run_until_interrupted, name)()
    if interruption:
        raise interruption
    return result
