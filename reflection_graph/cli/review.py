"""Ask the person at the terminal to review a draft."""

import signal
import sys
from contextlib import suppress
from typing import Any

import click

from reflection_graph.cli import terminal
from reflection_graph.cli.signals import handling
from reflection_graph.documents.text import printable

_QUESTION = "[a]pprove, [r]eject, [e]dit, [f]eedback or [l]ater"
_CHOICES = click.Choice(["a", "r", "e", "f", "l"], case_sensitive=False)


def ask_reviewer(draft: str, critique: str, halted_by: str | None) -> Any:
    """The decision with which to resume the graph, or None if it is left for later."""
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        return None
    terminal.say(f"\nFor your review:\n\n{draft}")
    terminal.say(f"\nThe loop says: {critique}")
    if halted_by:
        terminal.say(f"It could not go on. {halted_by}")
    # The prompt blocks the event loop, so a signal has to raise here rather than cancel a task.
    with handling(signal.SIGINT), handling(signal.SIGTERM), suppress(click.Abort):
        while True:
            choice = click.prompt(_QUESTION, type=_CHOICES, show_choices=False, err=True)
            if choice == "a":
                return "approve"
            if choice == "r":
                return "reject"
            if choice == "f":
                return {"feedback": click.prompt("What should change", err=True)}
            if choice == "l":
                return None
            edited = click.edit(printable(draft))
            if edited and edited.strip():
                return {"draft": edited.strip("\n")}
    return None
