"""The progress bar of the commands that run many rows."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reflection_graph.apps.batch.runner import Progress

# A row can take minutes, so the time left is estimated from a long period.
SPEED_PERIOD_SECONDS = 30 * 60


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    """Show a bar on stderr if that is a terminal, and yield the function that updates it."""
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        "{task.description}",
        console=Console(stderr=True),
        disable=not sys.stderr.isatty(),
        redirect_stdout=False,
        speed_estimate_period=SPEED_PERIOD_SECONDS,
    ) as bar:
        task = bar.add_task("", total=None)

        def update(done: int, total: int, dollars: float | None) -> None:
            after_time_left = "left" if dollars is None else f"left, ${dollars:.2f} so far"
            bar.update(task, completed=done, total=total, description=after_time_left)

        yield update
