"""One workflow for each row, so that no history grows with the batch."""

from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RetryPolicy

ACTIVITY = "reflection_graph_row"
HEARTBEAT_TIMEOUT = timedelta(seconds=10)
ATTEMPTS = 5


@workflow.defn(name="ReflectionGraphRow", sandboxed=False)
class RowWorkflow:
    @workflow.run
    async def run(self, job: dict[str, Any]) -> Any:
        return await workflow.execute_activity(
            ACTIVITY,
            job,
            start_to_close_timeout=timedelta(hours=12),
            heartbeat_timeout=HEARTBEAT_TIMEOUT,
            retry_policy=RetryPolicy(maximum_attempts=ATTEMPTS),
        )
