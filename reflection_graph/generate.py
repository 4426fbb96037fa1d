"""The `generate` node: write a first draft, repair the best one, or start afresh."""

from reflection_graph import lessons, policy
from reflection_graph.brief import assignment, checks_of, system_prompt
from reflection_graph.concurrency import sized
from reflection_graph.drafts import extended, to_draft
from reflection_graph.errors import BudgetError, ModelError
from reflection_graph.models.base import Message, Reply, Request
from reflection_graph.prompts import joined, listed, quoted
from reflection_graph.run import Run, halted
from reflection_graph.state import MAX_CHARS, Action, Attempt, State, Update
from reflection_graph.text import clip

FEEDBACK_CHARS = 4000
TIGHT_FEEDBACK_CHARS = 300


def conversation(state: State, run: Run, action: Action, *, tight: bool = False) -> list[Message]:
    """The prompt. It holds one draft at most, so it does not grow with the rounds."""
    prompts, kind = run.prompts, state["brief"]["kind"]
    system, opening = system_prompt(state, run), assignment(state, run)
    advice = "" if tight else lessons.advice(state["lessons"], action)
    if action not in ("repair", "extend"):
        first = state["rounds"][0] if state["rounds"] else None
        # The user's own draft may hold facts that the task does not, so it is never hidden.
        own = first["draft"] if first and first["action"] == "initial" else ""
        original = f"Work from this original:\n{quoted('original', own)}" if own else ""
        again = prompts.restart if action == "restart" else ""
        return [("system", system), ("user", joined(opening, original, advice, again))]
    top = policy.best(state["rounds"])
    faults = list(policy.problems(top).values())
    each = max(40, (TIGHT_FEEDBACK_CHARS if tight else FEEDBACK_CHARS) // max(1, len(faults)))
    feedback = listed("Problems:", [clip(fault, each) for fault in faults])
    fence = {"code": "```python\n{}\n```", "sql": "```sql\n{}\n```"}.get(kind, "{}")
    if any(check.name.startswith("command=") for check in run.setup.checks):
        fence = "```\n{}\n```"
    return [
        ("system", system),
        ("user", opening),
        ("assistant", fence.format(top["draft"])),
        (
            "user",
            joined(feedback, advice, prompts.extend if action == "extend" else prompts.repair),
        ),
    ]


def draft_request(state: State, run: Run, messages: list[Message], action: Action) -> Request:
    checks = checks_of(state, run) if action in ("repair", "extend", "restart") else []
    return Request(
        messages,
        temperature=run.setup.temperature,
        is_draft=True,
        banned="".join(check.banned for check in checks),
        opening=next((c.opening for c in checks if c.opening and action != "extend"), ""),
        only_code=state["brief"]["kind"] in ("code", "sql"),
    )


async def _write(state: State, run: Run, action: Action) -> Reply:
    def request(tight: bool) -> Request:
        return draft_request(state, run, conversation(state, run, action, tight=tight), action)

    try:
        return await run.ask(request(tight=False))
    except ModelError as error:
        if error.cause != "overflow" or request(tight=True) == request(tight=False):
            raise
    return await run.ask(request(tight=True))


async def _choose(state: State, run: Run) -> Action:
    rounds = state["rounds"]
    if rounds and run.setup.resample:
        return "resample"
    model, _ = await run.setup.load("model", run.settings)
    prose = state["brief"]["kind"] in ("text", "report", "analysis")
    if rounds and model.small and prose:
        growable = {check.name for check in checks_of(state, run) if check.wants_more}
        if policy.should_extend(rounds, growable):
            return "extend"
    return policy.next_action(rounds)


async def generate(state: State, run: Run) -> Update:
    rounds = state["rounds"]
    action = await _choose(state, run)
    try:
        reply = await _write(state, run, action)
    except (ModelError, BudgetError) as error:
        if not rounds:
            raise
        return halted(error)
    brief = state["brief"]
    asked = joined(state["task"], *brief["criteria"], *(c.demand for c in checks_of(state, run)))
    earlier = state["draft"] if rounds else None
    draft = await sized(
        len(reply.text), to_draft, reply.text[:MAX_CHARS], brief["kind"], asked, earlier
    )
    flaw = reply.flaw or (None if draft.strip() else "The answer is empty.")
    if action == "extend":
        draft = extended(state["draft"], draft)
    if max(len(reply.text), len(draft)) > MAX_CHARS:
        flaw = f"The answer was cut off at the limit of {MAX_CHARS:,} characters."
    iterations = state["iterations"] + 1
    pending = Attempt(round=iterations, action=action, draft=draft, flaw=flaw)
    return {"draft": draft, "iterations": iterations, "critique": "", "pending": pending}
