"""`fix --interactive`: show each change, and ask whether to make it."""

import asyncio
import signal
import sys

from reflection_graph.apps.fixing.changes import Change
from reflection_graph.cli import terminal
from reflection_graph.cli.signals import handling
from reflection_graph.documents.io.in_place import TextFile
from reflection_graph.documents.text import without_margins

CONTEXT_LINES = 3
_ANSWERS = {
    "y": "make this change",
    "n": "leave it out",
    "a": "make this and all later changes in the file",
    "d": "leave out this and all later changes in the file",
    "q": "leave out this and all later changes, and go on to no other file",
}
_WORDS = {"yes": "y", "no": "n", "quit": "q"}


class Chooser:
    """Asks on stderr, and reads the answers from stdin."""

    def __init__(self) -> None:
        self.has_quit = False

    def choose(self, file: TextFile, changes: list[Change]) -> list[Change]:
        """Return the changes that the person takes."""
        # Asking blocks the event loop, so a signal has to raise here rather than cancel a task.
        try:
            with handling(signal.SIGINT), handling(signal.SIGTERM):
                return self._ask_about_each(file, changes)
        except KeyboardInterrupt:
            raise asyncio.CancelledError from None

    def _ask_about_each(self, file: TextFile, changes: list[Change]) -> list[Change]:
        lines = without_margins(file.text).split("\n")
        chosen = []
        for index, change in enumerate(changes):
            terminal.say(f"\n{file.path}:{file.leading_lines + change.start + 1}:")
            terminal.print_diff(_format_change(change, lines), sys.stderr)
            answer = _ask(f"({index + 1}/{len(changes)}) Make this change [y,n,a,d,q,?]? ")
            if answer == "y":
                chosen.append(change)
            elif answer == "a":
                return chosen + changes[index:]
            elif answer in ("d", "q"):
                self.has_quit = answer == "q"
                break
        return chosen


def _format_change(change: Change, lines: list[str]) -> str:
    before = lines[max(0, change.start - CONTEXT_LINES) : change.start]
    after = lines[change.end : change.end + CONTEXT_LINES]
    shown = [f" {line}" for line in before]
    shown += [f"-{line}" for line in lines[change.start : change.end]]
    shown += [f"+{line}" for line in change.new_lines]
    shown += [f" {line}" for line in after]
    return "\n".join(shown)


def _ask(question: str) -> str:
    """Ask until the reply is one of the answers. The end of the input means no."""
    while True:
        print(question, end="", file=sys.stderr, flush=True)
        line = _read_line()
        if not (line and sys.stdin.isatty()):  # no terminal has echoed the end of the line
            terminal.say("")
        if not line:
            return "n"
        reply = line.strip().lower()
        answer = _WORDS.get(reply, reply)
        if answer in _ANSWERS:
            return answer
        terminal.say("\n".join(f"{key} - {meaning}" for key, meaning in _ANSWERS.items()))


def _read_line() -> str:
    if sys.stdin is None:  # it was closed before the command began
        return ""
    return sys.stdin.buffer.readline().decode(errors="replace")
