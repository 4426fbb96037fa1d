"""Show a run as it happens, on stderr."""

import sys
from typing import Any

from rich.console import Console
from rich.text import Text

from reflection_graph import policy
from reflection_graph.cli.terminal import cost_line, say
from reflection_graph.lessons import UNEXPLAINED
from reflection_graph.report import verdict_line
from reflection_graph.state import Judgement, Round
from reflection_graph.text import clip, printable
from reflection_graph.text.diff import word_diff

CONTEXT_CHARS = 80  # of unchanged text, on each side of a change
_MARKS = {"removed": ("[-", "-]", "red strike"), "added": ("{+", "+}", "green")}


class Watcher:
    def __init__(self, live: bool) -> None:
        self.live = live
        self.console = Console(file=sys.stderr, soft_wrap=True, highlight=False)
        self.streaming: str | None = None
        self.iterations = self.headed = 0
        self.shown: dict[str, int] = {}
        self.model: str | None = None

    def _line(self, text: str, style: str = "", end: str = "\n") -> None:
        self.console.print(Text(printable(text), style), end=end)

    def token(self, message: Any) -> None:
        if not (self.live and (text := message.text)):
            return
        if message.id != self.streaming:
            self._end_stream()
            self.streaming, text = message.id, text.lstrip()
            self.headed = self.iterations + 1
            self._line(f"\nRound {self.headed}", "bold")
        self._line(text, "dim", end="")

    def event(self, event: dict[str, Any]) -> None:
        if event.get("event") == "reflection_draft":
            if self.model not in (None, event["model"]):
                self._line(f"\n{event['model']} takes over.", "bold")
            self.model = event["model"]

    def _end_stream(self) -> None:
        if self.streaming:
            self._line("")
        self.streaming = None

    def _fresh(self, state: dict[str, Any], key: str) -> range:
        """The places in a list of the state that have not been shown yet."""
        start, self.shown[key] = self.shown.get(key, 0), len(state[key])
        return range(start, len(state[key]))

    def update(self, state: dict[str, Any]) -> None:
        self._end_stream()
        self.iterations = state["iterations"]
        if self._fresh(state, "derived_checks"):
            say("Derived checks:")
            for spec in state["derived_checks"]:
                words = " ".join(state["derived_from"].get(spec, "").split())
                say(f"  {clip(spec, 70)}" + (f", from “{clip(words, 100)}”" if words else ""))
        if not self.live:
            return
        for place in self._fresh(state, "research"):
            self._line("Searched: " + " | ".join(state["research"][place]["queries"]), "cyan")
        for place in self._fresh(state, "rounds"):
            self._round(state["rounds"][place], state["rounds"][place - 1] if place else None)
        for place in self._fresh(state, "lessons"):
            lesson = state["lessons"][place]
            if lesson["status"] == "recalled" or lesson["cause"] != UNEXPLAINED:
                self._line(f"  lesson: {lesson['next_time']}", "cyan")

    def _round(self, new: Round, old: Round | None) -> None:
        if new["action"] == "initial":
            self._line("Round 0: your draft", "bold")
        elif new["round"] != self.headed and new["action"] not in policy.BY_A_PERSON:
            self._line(f"\nRound {new['round']}", "bold")
        if new["repeat"]:
            self._line("  the same draft again", "yellow")
        elif old and new["action"] != "feedback":
            self._diff(old["draft"], new)
        for part in new.get("removed", []):
            self._line(f"  left out of the draft: {clip(' '.join(part.split()), 300)}", "cyan")
        for name in new["fixes"]:
            self._line(f"  fixed without a model call: {name}", "cyan")
        judgements = new.get("judgements", [])
        for check in new["checks"]:
            if check["passed"]:
                self._line(f"  ✓ {clip(check['name'], 70)}", "green")
            elif check["name"] in {found["by"] for found in judgements}:
                self._line(f"  ✗ {check['name']}", "red")
            else:
                self._line(f"  ✗ {clip(check['name'], 70)}: {check['feedback']}", "red")
        for found in judgements:
            self._judgement(found)
        for issue in policy.other_issues(new):
            self._line(f"  {issue['severity']}: {issue['description']}", "yellow")
        if new["judged"] and not policy.problems(new):
            self._line("  ✓ critic", "green")
        if fault := new["rejected"] or new["flaw"]:
            self._line(f"  ✗ {fault}", "red")

    def _judgement(self, found: Judgement) -> None:
        odds = "" if found["probability"] is None else f" ({found['probability']:.0%})"
        text = f"“{found['text']}”" if found["about"] == "claim" else found["text"]
        if found["passed"]:
            self._line(f"    ✓ {clip(text, 80)}{odds}", "dim")
            return
        self._line(f"    ✗ {clip(text, 400)}{odds} {found['note']}".rstrip(), "red")
        if found["evidence"]:
            self._line(f"      the source says: “{found['evidence']}”", "yellow")

    def _diff(self, old: str, new: Round) -> None:
        shown = Text(f"Changes ({new['action']}): ")
        plain = self.console.no_color or not self.console.color_system
        for change, text in word_diff(old, new["draft"]):
            if change in _MARKS:
                before, after, style = _MARKS[change]
                shown.append(printable(f"{before}{text}{after}" if plain else text), style)
            elif len(text) > 2 * CONTEXT_CHARS:
                shown.append(printable(f"{text[:CONTEXT_CHARS]} … {text[-CONTEXT_CHARS:]}"))
            else:
                shown.append(printable(text))
        shown.truncate(20_000, overflow="ellipsis")
        self.console.print(shown)

    def closing(self, result: dict[str, Any]) -> None:
        self._end_stream()
        if self.live or not result["approved"]:
            style = "bold green" if result["approved"] else "bold yellow"
            self._line(("\n" if self.live else "") + verdict_line(result), style)
            if not result["approved"] and result["critique"].startswith("- "):
                self._line(result["critique"])
        for test in result["suspect_tests"]:
            self._line(f"Worth a look: every attempt failed the test {test} in the same way.")
        if self.live:
            self._line(f"{cost_line(result['usage'])}, {result['usage']['seconds']:.1f} s\n", "dim")
