"""Where a run stands, and the task as models and checks see it. Built once for each node."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import regex

from reflection_graph import kinds, policy
from reflection_graph.checks import parse_check
from reflection_graph.checks.base import Check, CheckInput
from reflection_graph.prompts import joined, listed, quoted
from reflection_graph.research.citations import citation_check, numbered
from reflection_graph.run import Run
from reflection_graph.settings import Settings
from reflection_graph.state import Action, Round, State
from reflection_graph.text import composed

_text_check = lru_cache(maxsize=1024)(parse_check)


def _lines(draft: str) -> list[str]:
    return [line.rstrip() for line in composed(draft).strip().splitlines()]


def checks_of(state: State, settings: Settings) -> list[Check]:
    checks = {check.name: check for check in settings.checks}
    for spec in state["brief"]["checks"]:
        checks.setdefault(spec, _text_check(spec))
    for spec in state["derived_checks"]:
        checks.setdefault(spec, replace(_text_check(spec), source="derived_checks", stated=True))
    if settings.retrieve and not kinds.KINDS[state["brief"]["kind"]].is_code:
        unanswered = not state["research"] or not state["research"][-1]["enough"]
        checks["citations"] = citation_check(state["sources"], unanswered)
    return [*checks.values()]


@dataclass(frozen=True)
class Situation:
    state: State
    settings: Settings
    kind: kinds.KindRules
    checks: list[Check]
    rounds: list[Round]
    small: bool  # asked to add something to a draft, the writer tends to copy the draft instead
    tight: bool = False  # the prompt has overflowed, so all that can be spared is left out

    @classmethod
    def of(cls, state: State, run: Run) -> "Situation":
        kind, checks = kinds.KINDS[state["brief"]["kind"]], checks_of(state, run.settings)
        return cls(state, run.settings, kind, checks, state["rounds"], run.is_small())

    @property
    def for_writer(self) -> "Situation":
        """With the rounds that count for the model that now writes."""
        after = self.state.get("escalated_after")
        return (
            self if after is None else replace(self, rounds=policy.taken_over(self.rounds, after))
        )

    @property
    def judged_alike(self) -> list[Round]:
        """The rounds whose verdicts hold. A person's word, or a stronger model, may change any."""
        escalated = self.state.get("escalated_after") is not None
        return [r for r in policy.standing(self.rounds) if r.get("escalated") or not escalated]

    @cached_property
    def best(self) -> Round:
        return policy.best(self.rounds)

    @cached_property
    def problems(self) -> dict[str, str]:
        return policy.problems(self.best) if self.rounds else {}

    @cached_property
    def original(self) -> str:
        """The user's own draft."""
        attempts = filter(None, [*self.state["rounds"], self.state["pending"]])
        return next((x["draft"] for x in attempts if x["action"] == "initial"), "")

    def is_untouched(self, draft: str) -> bool:
        """Whether it is the user's own, which may have been mended mechanically on its way here."""
        waiting = self.state["pending"]
        is_first = bool(waiting and waiting["action"] == "initial")
        return is_first or _lines(draft) == _lines(self.original)

    def is_last_answer(self, draft: str) -> bool:
        """Whether it says again what a chat has just said."""
        last = self.settings.conversation.last_answer
        return bool(last) and _lines(last) == _lines(self.kind.shown(draft, self.any_language))

    @property
    def order(self) -> str:
        """The task, unless it is only to make a file meet its requirements."""
        return "" if self.state["task"] == self.settings.prompts.fix else self.state["task"]

    @property
    def actions(self) -> set[Action]:
        """By which the drafts so far were got."""
        return {x["action"] for x in filter(None, [*self.rounds, self.state["pending"]])}

    @property
    def any_language(self) -> bool:
        """Whether code need not be Python."""
        file = self.settings.sandbox.file if self.settings.sandbox.in_place else None
        return file.suffix != ".py" if file else any(check.any_language for check in self.checks)

    @property
    def feedback(self) -> list[str]:
        """What a reviewer has asked for."""
        return [r["issues"][0]["description"] for r in self.rounds if r["action"] == "feedback"]

    @cached_property
    def sources(self) -> list[str]:
        found = (f"{source['title']}: {source['text']}" for source in self.state["sources"])
        return [*self.state["brief"]["documents"], *found]

    @property
    def size(self) -> int:
        return sum(map(len, [*self.sources, self.state["task"], self.original]))

    @property
    def piecemeal(self) -> bool:
        """Whether the draft is better mended in parts than asked for again."""
        return self.small and self.kind.is_running_text

    def subject(self, draft: str, run: Run) -> CheckInput:
        documents = tuple(self.state["brief"]["documents"])
        return CheckInput(draft, self.state["task"], documents, run.ask_for_check)

    def to_draft(self, reply: str) -> kinds.Draft:
        criteria, demands = self.state["brief"]["criteria"], [c.demand for c in self.checks]
        asked = joined(self.state["task"], *criteria, *demands)
        shown = joined(*(check.shown for check in self.checks))
        return self.kind.read(reply, kinds.ReplyContext(asked, self.state["draft"], shown))

    @property
    def criteria(self) -> list[str]:
        usual = kinds.SOURCED if self.settings.retrieve else self.kind.criteria.split("; ")
        return self.state["brief"]["criteria"] or usual

    @property
    def has_broad_criteria(self) -> bool:
        brief = self.state["brief"]
        return brief["kind"] == "text" and not (brief["criteria"] or self.settings.retrieve)

    @property
    def system_prompt(self) -> str:
        prompts, cites = self.settings.prompts, self.settings.retrieve and not self.kind.is_code
        dialect = next((check.dialect for check in self.checks if check.dialect), "SQLite")
        own = getattr(prompts, self.kind.prompt).replace("SQLite", dialect)
        return joined(
            own, prompts.sources if cites else "", self.settings.conversation.instructions
        )

    @property
    def background(self) -> str:
        """Every prompt begins with this, so that a server's cache reads it once."""
        documents = [quoted("document", text) for text in self.state["brief"]["documents"]]
        heading = "Reference documents to follow:" if documents else ""
        conflicts = [step["conflicts"] for step in self.state["research"]]
        sources = numbered(self.state["sources"])
        return joined(heading, *documents, sources, listed("The sources may disagree:", conflicts))

    @property
    def assignment(self) -> str:
        """All that the writer is told before it has written anything."""
        brief, judged = self.state["brief"], self.settings.has_critic and not self.state["skipped"]
        # Told to pass a command, a writer of prose writes the command.
        told = [check for check in self.checks if self.kind.is_code or not check.any_language]
        demands = [check.demand for check in told if not check.stated]
        first_test = next(iter(brief["self_tests"].values()), "")
        return joined(
            self.background,
            self.state["task"],
            *(check.shown for check in self.checks),
            listed("Define:", regex.findall(r"from solution import (.+)", first_test)),
            listed("Requirements:", [*(self.criteria if judged else brief["criteria"]), *demands]),
        )
