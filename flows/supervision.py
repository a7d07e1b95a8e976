"""What every flow run needs around its work: cancellation, and exclusive use of the GPUs."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from uuid import UUID

import httpx
from prefect import get_run_logger, runtime
from prefect.client.orchestration import SyncPrefectClient
from prefect.context import FlowRunContext
from prefect.exceptions import Abort, ObjectNotFound, TerminationSignal
from prefect.states import Cancelled

from hero_data.flows.gpu_lock import lock_gpus

# The signal handler of `hero-data` raises SystemExit.
SIGNAL_EXCEPTIONS = (KeyboardInterrupt, SystemExit, TerminationSignal)
POLL_INTERVAL_SECONDS = 5


class RunCancelled(Abort):
    """The flow run is Cancelled. Prefect would record any BaseException but an Abort as a crash."""


@contextmanager
def supervise_run() -> Iterator[None]:
    """Inside a flow: lock the GPUs for a deployment's run, and end a cancelled run as Cancelled."""
    context = FlowRunContext.get()
    assert context and context.flow_run
    run, client = context.flow_run, context.client
    assert isinstance(client, SyncPrefectClient)
    # A runner watches a deployment's run for cancellation, and a parent flow decides its subflow's state.
    is_standalone = not run.deployment_id and not run.parent_task_run_id
    try:
        with ExitStack() as stack:
            if runtime.deployment.id:  # A subflow inherits this from its parent.
                stack.enter_context(lock_gpus(lambda: get_run_logger().info("Waiting for the GPUs")))
            if is_standalone and threading.current_thread() is threading.main_thread():
                stack.enter_context(_terminate_on_cancellation(client, run.id))
            yield
    except SIGNAL_EXCEPTIONS as error:
        # An unrequested SIGTERM of a deployment's run, such as an eviction, remains a crash.
        if is_standalone or (
            run.deployment_id
            and (isinstance(error, KeyboardInterrupt) or _is_cancellation_requested(client, run.id))
        ):
            client.set_flow_run_state(run.id, Cancelled(message="The run was interrupted."), force=True)
            raise RunCancelled from error
        raise


@contextmanager
def _terminate_on_cancellation(client: SyncPrefectClient, run_id: UUID) -> Iterator[None]:
    """Send SIGTERM to the calling thread when the run is cancelled in the UI or through the API."""
    is_finished, thread_id = threading.Event(), threading.get_ident()

    def poll_state() -> None:
        while not is_finished.wait(POLL_INTERVAL_SECONDS):
            try:
                is_requested = _is_cancellation_requested(client, run_id)
            except RuntimeError:
                if is_finished.is_set():
                    return  # The run has closed `client` between the retries of this request.
                raise
            if is_requested and not is_finished.is_set():
                signal.pthread_kill(thread_id, signal.SIGTERM)
                return

    threading.Thread(target=poll_state, daemon=True).start()
    try:
        yield
    finally:
        is_finished.set()


def _is_cancellation_requested(client: SyncPrefectClient, run_id: UUID) -> bool:
    try:
        state = client.read_flow_run(run_id).state
    except httpx.HTTPError, ObjectNotFound:
        return False
    return state is not None and (state.is_cancelling() or state.is_cancelled())
