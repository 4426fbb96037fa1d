"""Each row has a Temporal workflow of its own, so that no history grows with the batch."""

from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RetryPolicy

ACTIVITY = "reflection_graph_row"
HEARTBEAT_TIMEOUT = timedelta(seconds=10)
ROW_TIMEOUT = timedelta(hours=12)
MAX_ATTEMPTS = 5


@workflow.defn(name="ReflectionGraphRow", sandboxed=False)
class RowWorkflow:
    """Runs one row as an activity, which is tried again if its worker dies."""

    @workflow.run
    async def run(self, job: dict[str, Any]) -> Any:
        return await workflow.execute_activity(
            ACTIVITY,
            job,
            start_to_close_timeout=ROW_TIMEOUT,
            heartbeat_timeout=HEARTBEAT_TIMEOUT,
            retry_policy=RetryPolicy(maximum_attempts=MAX_ATTEMPTS),
        )
