"""What the writer is asked for each action."""

import regex

from reflection_graph import lessons, policy
from reflection_graph.brief import assignment, checks_of, system_prompt
from reflection_graph.checks.base import Check
from reflection_graph.models.base import Message, Request
from reflection_graph.prompts import joined, listed, quoted
from reflection_graph.run import Run
from reflection_graph.state import Action, State
from reflection_graph.text import clip, folded, paragraphs

FEEDBACK_CHARS = 4000
TIGHT_FEEDBACK_CHARS = 300


def _faults(state: State, run: Run, action: Action) -> list[str]:
    faults = policy.problems(policy.best(state["rounds"]))
    single = {c.name: c.needs[0][0] for c in checks_of(state, run) if c.name.startswith("include=")}
    missing = [name for name in faults if name in single]
    if action != "extend" or len(missing) < 2:
        return list(faults.values())
    # Of a list of such problems, a small model mends only the first.
    words = ", ".join(single[name] for name in missing)
    others = [text for name, text in faults.items() if name not in single]
    return [f"These words are missing: {words}. Use each in a sentence.", *others]


def conversation(
    state: State, run: Run, action: Action, *, tight: bool = False, reasoned: bool = False
) -> list[Message]:
    """The prompt. It holds one draft at most, so it does not grow with the rounds."""
    prompts, kind = run.prompts, state["brief"]["kind"]
    system, opening = system_prompt(state, run), assignment(state, run)
    advice = "" if tight else lessons.advice(state["lessons"], action)
    if action not in ("repair", "extend"):
        first = state["rounds"][0] if state["rounds"] else None
        # The user's own draft may hold facts that the task does not, so it is never hidden.
        own = first["draft"] if first and first["action"] == "initial" else ""
        original = f"Work from this original:\n{quoted('original', own)}" if own else ""
        again = "" if action != "restart" else prompts.plan if reasoned else prompts.restart
        return [("system", system), ("user", joined(opening, original, advice, again))]
    top = policy.best(state["rounds"])
    faults = _faults(state, run, action)
    each = max(40, (TIGHT_FEEDBACK_CHARS if tight else FEEDBACK_CHARS) // max(1, len(faults)))
    feedback = listed("Problems:", [clip(fault, each) for fault in faults])
    fence = {"code": "```python\n{}\n```", "sql": "```sql\n{}\n```"}.get(kind, "{}")
    if any(check.name.startswith("command=") for check in run.setup.checks):
        fence = "```\n{}\n```"
    order = (
        prompts.extend if action == "extend" else prompts.explain if reasoned else prompts.repair
    )
    shown, last = top["draft"], state["rounds"][-1]
    if action == last["action"] == "extend" and not policy.helped(state["rounds"]):
        shown = max(paragraphs(shown)[-3:], key=len)  # it copied the draft; leave it little to copy
    return [
        ("system", system),
        ("user", opening),
        ("assistant", fence.format(shown)),
        ("user", joined(feedback, advice, order)),
    ]


def _unsaid(state: State, checks: list[Check]) -> tuple[str, ...]:
    """A barred word takes longer ones with it, so "can" stays free where "cancel" is needed."""
    if not (barred := [word for check in checks for word in check.unsaid]):
        return ()
    known = folded(joined(state["task"], state["draft"], *(check.demand for check in checks)))
    return tuple(x for x in barred if not regex.search(rf"\b{folded(x)}\p{{L}}", known))


def draft_request(state: State, run: Run, messages: list[Message], action: Action) -> Request:
    checks = checks_of(state, run) if action != "draft" else []
    return Request(
        messages,
        temperature=run.setup.temperature,
        is_draft=True,
        banned="".join(check.banned for check in checks),
        unsaid=_unsaid(state, checks),
        opening=next((c.opening for c in checks if c.opening and action != "extend"), ""),
        only_code=state["brief"]["kind"] in ("code", "sql"),
    )
