"""How kinds of task differ: what they are judged by, and how their drafts are read and shown."""

from collections.abc import Callable
from typing import NamedTuple

from reflection_graph.errors import SetupError
from reflection_graph.kinds import code, preamble, prose, sql
from reflection_graph.kinds.replies import Draft as Draft
from reflection_graph.kinds.replies import ReplyContext as ReplyContext
from reflection_graph.state import Kind


class KindRules(NamedTuple):
    criteria: str  # unless the user gives some
    language: str = ""
    prompt: str = "writer"  # its name in `Prompts`
    to_draft: Callable[[str, ReplyContext], Draft] = prose.to_draft
    terse: bool = False

    @property
    def is_code(self) -> bool:
        return bool(self.language)

    @property
    def is_running_text(self) -> bool:
        """Whether sentences can be changed or added one by one."""
        return not (self.is_code or self.terse)

    def read(self, reply: str, known: ReplyContext) -> Draft:
        draft = self.to_draft(reply, known)
        if not reply.strip():
            return draft._replace(flaw="The answer is empty.")
        if not draft.text.strip() or preamble.is_no_answer(draft.text):
            return draft._replace(flaw="The reply holds no answer. Write the answer itself.")
        return draft

    def shown(self, draft: str, any_language: bool) -> str:
        """The draft as the model would have written it."""
        tag = "" if any_language else self.language
        return f"```{tag}\n{draft}\n```" if self.is_code else draft


KINDS: dict[Kind, KindRules] = {
    "text": KindRules("Complete; Accurate; Concise; Well formatted; Actionable"),
    "code": KindRules(
        "Does what the task asks, including edge cases", "python", "coder", code.to_draft
    ),
    "sql": KindRules("The rows answer the question that was asked", "sql", "sql", sql.to_draft),
    "email": KindRules("States its purpose first; Suits the reader in tone; Has a clear next step"),
    "report": KindRules("Leads with the findings; Supports each claim; Covers all that was asked"),
    "analysis": KindRules(
        "Conclusions follow from the evidence; Names assumptions and alternatives"
    ),
    "factual": KindRules("Answers the question; Accurate", terse=True),
    "tool-args": KindRules("Has the arguments that the task asks for", terse=True),
}
SOURCED = ["Answers the question, or says that the sources do not", "Agrees with the sources"]


def require_kind(kind: object) -> None:
    if kind is not None and kind not in list(KINDS):
        raise SetupError(f"Unknown kind {kind!r}. Choose from: {', '.join(KINDS)}.")


def chosen(named: Kind | None, implied: list[Kind], self_tests: bool) -> Kind:
    """The kind of a task, from what the user named and what the checks imply."""
    if named and (KINDS[named].is_code or not implied):
        return named
    return next(iter(implied), "code" if self_tests else "text")


def reason_to_skip(kind: Kind, *, checks: bool, criteria: bool, sources: bool) -> str | None:
    """Why a task gets one pass, or None when reflection is worth its cost."""
    if kind == "tool-args" and not checks:
        return "Tool arguments get one pass: the tool itself is the test. Add a check to reflect."
    if kind == "factual" and not (checks or criteria or sources):
        return (
            "A factual question gets one pass: a critic knows no more than the writer. "
            "Add checks, criteria or sources to reflect."
        )
    return None
