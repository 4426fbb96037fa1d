"""The `reflection-graph` command. Heavy imports wait until a command needs them."""

import atexit
import gc
import signal
import sys
from typing import Any

import click

from reflection_graph.cli import batch, calibrate, check, evaluate, fix, hook, lessons, run
from reflection_graph.cli.signals import handling
from reflection_graph.cli.terminal import ERROR, INTERRUPTED, USAGE, say, show_log
from reflection_graph.errors import ReflectionError, SetupError

_ALL = [
    run.run,
    check.check,
    fix.fix,
    hook.hook,
    run.resume,
    batch.batch,
    batch.worker,
    evaluate.evaluate,
    calibrate.calibrate,
    lessons.lessons,
]


class _Commands(click.Group):
    """Turns an expected error into one line and an exit code, with no traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # the most used come first

    def invoke(self, ctx: click.Context) -> Any:
        import sqlite3

        try:
            with handling(signal.SIGTERM):
                return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (ReflectionError, OSError, sqlite3.Error) as error:
            say(f"Error: {error}")
            sys.exit(USAGE if isinstance(error, SetupError) else ERROR)
        except KeyboardInterrupt:
            say("Interrupted.")
            sys.exit(INTERRUPTED)


@click.group(cls=_Commands, commands=_ALL, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="reflection-graph")
def main() -> None:
    """Draft, check, critique and revise, then say honestly whether the draft is done.

    \b
    Examples:
      reflection-graph run "Describe a steel kettle" --check max-words=40
      reflection-graph check reply.txt --document policy.txt --check grounded
      reflection-graph fix docs --check avoid=simply
      reflection-graph fix --check pytest=tests
      reflection-graph check --since main --check pytest=tests

    Exit codes: 0 done, 1 error, 2 bad usage or set-up, 3 not approved, in doubt or waiting for review.
    """
    gc.set_threshold(50_000)  # at the default, it scans each parsed file many times
    atexit.register(gc.freeze)  # or Python spends half a second collecting the imported modules
    show_log(events=False)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="replace")
