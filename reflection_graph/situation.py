"""Where a run stands. Each node reads the state once, into a `Situation`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from reflection_graph import policy
from reflection_graph.checks import parse_check
from reflection_graph.checks.base import Check, CheckInput
from reflection_graph.checks.citations import citation_check
from reflection_graph.documents import kinds, markup
from reflection_graph.documents.text import composed
from reflection_graph.prompts import joined
from reflection_graph.run import Run
from reflection_graph.settings.resolved import Settings
from reflection_graph.state import Action, Attempt, Round, State
from reflection_graph.subjects.base import File, Subject
from reflection_graph.verdict import Verdict

_parse_text_check = lru_cache(maxsize=1024)(parse_check)


def _is_same_text(one: str, other: str) -> bool:
    """Whether two texts differ in no more than trailing spaces and the composition of accents."""

    def lines(text: str) -> list[str]:
        return [line.rstrip() for line in composed(text).strip().splitlines()]

    return lines(one) == lines(other)


def checks_of(state: State, settings: Settings) -> list[Check]:
    """All the task's checks: the graph's, the input's, the derived ones, and that of citations."""
    checks = {check.name: check for check in settings.checks}
    for spec in state["brief"]["checks"]:
        check = _parse_text_check(spec)
        checks.setdefault(check.name, check)
    for spec in state["derived_checks"]:
        derived = replace(_parse_text_check(spec), source="derived_checks", is_in_task=True)
        checks.setdefault(spec, derived)
    is_code = kinds.KINDS[state["brief"]["kind"]].is_code
    if settings.retrieve and not is_code:
        unanswered = not state["research"] or not state["research"][-1]["enough"]
        checks["citations"] = citation_check(state["sources"], unanswered)
    return list(checks.values())


@dataclass(frozen=True)
class Situation:
    """The state and the settings of a run, with what follows from them."""

    state: State
    settings: Settings
    kind: kinds.KindRules
    checks: list[Check]
    rounds: Sequence[Round]
    overflowed: bool = False  # the prompt did not fit, so the next leaves out all that it can

    @classmethod
    def of(cls, state: State, settings: Settings) -> "Situation":
        kind = kinds.KINDS[state["brief"]["kind"]]
        return cls(state, settings, kind, checks_of(state, settings), state["rounds"])

    @property
    def subject(self) -> Subject:
        return self.settings.subject

    @property
    def for_writer(self) -> "Situation":
        """The situation with only those rounds that count for the model that writes next."""
        escalated_after = self.state.get("escalated_after")
        if escalated_after is None:
            return self
        return replace(self, rounds=policy.rounds_after_escalation(self.rounds, escalated_after))

    @property
    def rounds_with_valid_verdicts(self) -> Sequence[Round]:
        """The rounds whose verdicts can be reused. A review or a stronger model may change any."""
        rounds = policy.since_last_review(self.rounds)
        if self.state.get("escalated_after") is None:
            return rounds
        return [round_ for round_ in rounds if round_.get("escalated")]

    @cached_property
    def best(self) -> Round:
        return policy.best(self.rounds)

    @cached_property
    def verdict(self) -> Verdict:
        """On the best draft."""
        return Verdict.of(self.best)

    @cached_property
    def problems(self) -> dict[str, str]:
        """What is wrong with the best draft, by the name of the check or criterion."""
        return self.verdict.problems if self.rounds else {}

    @cached_property
    def original(self) -> str:
        """The user's own draft, or "" if they gave none."""
        for attempt in self._with_pending(self.state["rounds"]):
            if attempt["action"] == "initial":
                return attempt["draft"]
        return ""

    @property
    def actions(self) -> set[Action]:
        """The actions that have given the drafts so far."""
        return {attempt["action"] for attempt in self._with_pending(self.rounds)}

    @property
    def is_not_yet_rewritten(self) -> bool:
        """Whether each draft so far is the user's own, at most with some sentences mended or cut."""
        return self.actions - {"mend", "shorten"} == {"initial"}

    def _with_pending(self, rounds: Sequence[Round]) -> list[Attempt]:
        pending = self.state["pending"]
        return [*rounds, pending] if pending else [*rounds]

    def is_original(self, draft: str) -> bool:
        """Whether the draft is still the user's own. A fix that needed no model does not count."""
        pending = self.state["pending"]
        is_round_zero = pending is not None and pending["action"] == "initial"
        return is_round_zero or _is_same_text(draft, self.original)

    def is_last_answer(self, draft: str) -> bool:
        """Whether the draft only repeats the previous answer of a chat."""
        last_answer = self.settings.conversation.last_answer
        as_answer = self.kind.format_draft(draft, self.any_language)
        return bool(last_answer) and _is_same_text(last_answer, as_answer)

    def is_only_too_long(self, problems: Collection[str]) -> bool:
        limits = {check.name for check in self.checks if check.steering.wants_fewer}
        return bool(problems) and limits.issuperset(problems)

    def has_check(self, name: str) -> bool:
        return any(check.name == name for check in self.checks)

    @property
    def user_task(self) -> str:
        """The task, or "" if the user gave none and the draft only has to meet its requirements."""
        return "" if self.settings.task_is_implied else self.state["task"]

    @property
    def any_language(self) -> bool:
        """Whether code may be in a language other than Python."""
        if self.fixes_one_file and self.subject.file:
            return self.subject.file.path.suffix != ".py"
        return any(check.any_language for check in self.checks)

    @property
    def reviewer_feedback(self) -> list[str]:
        """All that a person has asked for in a review."""
        reviews = [round_ for round_ in self.rounds if round_["action"] == "feedback"]
        return [review["findings"][-1]["message"] for review in reviews]

    @cached_property
    def sources(self) -> list[str]:
        """The texts of the documents, and of the passages that research has found."""
        passages = [f"{source['title']}: {source['text']}" for source in self.state["sources"]]
        return [*self.state["brief"]["documents"], *passages]

    @property
    def input_size(self) -> int:
        """The characters of the sources, the task and the user's draft together."""
        return sum(map(len, [*self.sources, self.state["task"], self.original]))

    @property
    def criteria(self) -> list[str]:
        """The user's criteria, or else the default ones for this kind of task."""
        if self.state["brief"]["criteria"]:
            return self.state["brief"]["criteria"]
        return (
            kinds.CRITERIA_WITH_SOURCES
            if self.settings.retrieve
            else self.kind.criteria.split("; ")
        )

    @property
    def has_broad_criteria(self) -> bool:
        """Whether the criteria are the defaults for plain text, too vague to judge one by one."""
        brief = self.state["brief"]
        return brief["kind"] == "text" and not (brief["criteria"] or self.settings.retrieve)

    @property
    def fixes_one_file(self) -> bool:
        """Whether the draft is a user's file that is changed in place, and so held to the loss rule."""
        return isinstance(self.subject, File)

    @property
    def wants_json(self) -> bool:
        """Whether the draft is JSON that the model writes, and no file of the user's."""
        return any(check.parse for check in self.checks) and not self.fixes_one_file

    @property
    def format(self) -> markup.Format:
        return self.subject.format

    def parse(self, draft: str) -> markup.Document:
        return markup.parse(draft, self.format)

    def may_cut(self, document: markup.Document) -> bool:
        """Whether prose may go to meet a limit on length. That takes a parser to tell what is prose."""
        return document.format is not markup.PLAIN and not self.kind.is_code

    def check_input(self, draft: str, run: Run) -> CheckInput:
        documents = tuple(self.state["brief"]["documents"])
        return CheckInput(
            draft, self.state["task"], documents, run.ask_for_check, self.subject.file
        )

    def read_reply(self, reply: str) -> kinds.Draft:
        """The draft within a writer's reply, without the preamble or fences around it."""
        demands = [check.demand for check in self.checks]
        asked = joined(self.state["task"], *self.state["brief"]["criteria"], *demands)
        shown = joined(*(check.prompt_context for check in self.checks))
        context = kinds.ReplyContext(asked, self.state["draft"], shown)
        draft = self.kind.extract_draft(reply, context)
        return self.subject.read(reply, draft, self.best["draft"]) if self.rounds else draft
