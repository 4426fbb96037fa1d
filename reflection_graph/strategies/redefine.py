"""In a Python file that is fixed in place, write only the functions at fault again."""

import ast

import regex

from reflection_graph import policy
from reflection_graph.concurrency import sized
from reflection_graph.kinds import Draft
from reflection_graph.kinds.code import parse_python
from reflection_graph.kinds.definitions import functions, merged, outline
from reflection_graph.models.base import Ask, Request
from reflection_graph.prompts import joined
from reflection_graph.situation import Situation
from reflection_graph.state import Plan
from reflection_graph.strategies.base import Strategy
from reflection_graph.strategies.conversation import begun, revision

WHOLE_CHARS = 4000  # of a longer file, a small model sees the bodies that matter
MOST_BLANKED = 2


class Redefine(Strategy):
    action = "redefine"

    def applies(self, now: Situation) -> bool:
        if not now.settings.sandbox.in_place or now.any_language or now.best["flaw"]:
            return False
        tests = {check.name for check in now.checks if check.runs_tests or check.any_language}
        if not (tests & now.problems.keys() and functions(now.best["draft"])):
            return False
        is_broken = any(check.get("import_failed") for check in policy.failed(now.best))
        return not is_broken and (now.small or len(policy.in_vain(now.rounds, "redefine")) < 2)

    def request(self, now: Situation) -> Request:
        prompts, failures, last = now.settings.prompts, _failures(now), now.rounds[-1]
        # A small model takes turns: it writes the function afresh, and then corrects that one.
        corrects_own = (
            now.small and failures and not (failures % 2 or last["flaw"] or last["repeat"])
        )
        subject = last if corrects_own else now.best
        draft = subject["draft"]
        names, suspects = {node.name for node in functions(draft)}, _suspects(now)
        is_long = len(draft) > WHOLE_CHARS and (now.small or now.tight) and suspects
        shown = _reached(draft, suspects) if is_long else names
        if now.small and failures and not corrects_own and 0 < len(suspects) <= MOST_BLANKED:
            # A small model copies the fault that it sees, and may well write the function right.
            blanked = now.kind.shown(outline(draft, shown - suspects), any_language=False)
            return begun(now, blanked, prompts.fill)
        order = joined(prompts.explain if now.small else "", prompts.redefine)
        request = revision(now, order, outline(draft, shown), [*policy.problems(subject).values()])
        return request._replace(reasoned=now.small)

    async def write(self, now: Situation, plan: Plan, ask: Ask) -> Draft:
        return await merged_in(now, await super().write(now, plan, ask))


async def merged_in(now: Situation, reply: Draft) -> Draft:
    if reply.flaw or not parse_python(reply.text):
        return reply._replace(flaw=reply.flaw or "The reply is not valid Python.")
    whole, unused = await sized(len(now.best["draft"]), merged, now.best["draft"], reply.text)
    return Draft(whole, None, (*reply.removed, *unused))


def _failures(now: Situation) -> int:
    """The attempts that have not helped, since the last that did."""
    rounds = now.rounds
    return next(n for n in range(len(rounds)) if policy.helped(rounds[: len(rounds) - n]))


def _suspects(now: Situation) -> set[str]:
    """The functions that the failures name; or the only one."""
    names = {node.name for node in functions(now.best["draft"])}
    said = " ".join(now.problems.values())
    named = names & set(regex.findall(r"\w+", said))
    return named or names & set(regex.findall(r"\w+(?=\()", now.assignment)) or names


def _reached(draft: str, names: set[str]) -> set[str]:
    """With the functions that they call."""
    nodes = (x for f in functions(draft) if f.name in names for x in ast.walk(f))
    return names | {getattr(x, "id", None) or getattr(x, "attr", "") for x in nodes}
