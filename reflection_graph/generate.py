"""The `generate` node: write a first draft, repair the best one, or start afresh."""

from dataclasses import replace

from reflection_graph import lessons, patches, policy
from reflection_graph.brief import assignment, background, checks_of, system_prompt
from reflection_graph.concurrency import sized
from reflection_graph.drafts import extended, to_draft, without_tests
from reflection_graph.errors import BudgetError, ModelError
from reflection_graph.models.base import Message, Reply, Request
from reflection_graph.prompts import joined, listed, quoted
from reflection_graph.run import Run, halted
from reflection_graph.state import MAX_CHARS, Action, Attempt, State, Update
from reflection_graph.text import clip, paragraphs

FEEDBACK_CHARS = 4000
TIGHT_FEEDBACK_CHARS = 300
EXTEND_TOKENS = 400  # asked for a paragraph, a small model may write on without end
PATCH_TOKENS = 50  # for each use of the phrase, beyond the length of the old sentence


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


def draft_request(state: State, run: Run, messages: list[Message], action: Action) -> Request:
    checks = checks_of(state, run) if action != "draft" else []
    return Request(
        messages,
        temperature=run.setup.temperature,
        is_draft=True,
        banned="".join(check.banned for check in checks),
        unsaid=tuple(word for check in checks for word in check.unsaid),
        opening=next((c.opening for c in checks if c.opening and action != "extend"), ""),
        only_code=state["brief"]["kind"] in ("code", "sql"),
    )


async def _plan(state: State, run: Run) -> patches.Patch | None:
    faults = policy.problems(policy.best(state["rounds"]))
    needs = [need for c in checks_of(state, run) if c.name in faults for need in c.needs]
    return await sized(len(state["draft"]), patches.plan, state["draft"], needs)


async def _patch(state: State, run: Run, patch: patches.Patch) -> Reply:
    """The whole draft, with one sentence written again."""
    room = len(patch.sentence.encode(errors="replace")) // 3 + PATCH_TOKENS * len(patch.uses)
    # If the model found no place for the phrase last time, the sentence starts with it.
    again = state["rounds"][-1]["action"] == "patch" and not policy.helped(state["rounds"])
    # Without the task, the model makes up a reason for the phrase.
    task = f"The sentence is from an answer to this task:\n{quoted('task', state['task'])}"
    request = Request(
        [
            ("system", run.prompts.patch),
            ("user", joined(background(state), task, patch.instruction)),
        ],
        temperature=run.setup.temperature,
        max_tokens=room,
        banned=patches.BOUNDS + "".join(check.banned for check in checks_of(state, run)),
        opening=patch.opening(again),
        required=patch.uses[again:],
    )
    reply = await run.ask(request)
    if reply.flaw and (enough := patch.enough_of(reply.text)):
        reply = Reply(enough)
    return replace(reply, text=patch.applied(state["draft"], reply.text))


async def _write(state: State, run: Run, action: Action) -> Reply:
    if action == "patch" and (patch := await _plan(state, run)):
        return await _patch(state, run, patch)

    # A small model copies failing code, unless it first says what is wrong with it.
    revising = action in ("repair", "restart") and await run.has_small_model()
    reasoned = revising and policy.fails_tests(policy.best(state["rounds"]))

    def request(tight: bool) -> Request:
        messages = conversation(state, run, action, tight=tight, reasoned=reasoned)
        whole = replace(draft_request(state, run, messages, action), reasoned=reasoned)
        part = replace(whole, max_tokens=EXTEND_TOKENS, is_draft=False)
        return part if action == "extend" else whole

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
    prose = state["brief"]["kind"] in ("text", "report", "analysis")
    if rounds and prose and await run.has_small_model():
        checks, draft = checks_of(state, run), state["draft"]
        patchable = {check.name for check in checks if check.needs}
        if policy.worth_trying("patch", rounds, patchable) and await _plan(state, run):
            return "patch"
        growable = {check.name for check in checks if check.wants_more}
        if policy.worth_trying("extend", rounds, growable) and policy.can_grow(draft):
            return "extend"
        if policy.repaired_in_vain(rounds):
            return "restart"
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
    brief, checks = state["brief"], checks_of(state, run)
    asked = joined(state["task"], *brief["criteria"], *(check.demand for check in checks))
    earlier = state["draft"] if rounds else None
    draft = await sized(
        len(reply.text), to_draft, reply.text[:MAX_CHARS], brief["kind"], asked, earlier
    )
    if brief["kind"] == "code":
        draft = await sized(len(draft), without_tests, draft, joined(*(c.context for c in checks)))
    flaw = reply.flaw or (None if draft.strip() else "The answer is empty.")
    if action == "extend":
        if flaw and (whole := draft.rpartition("\n\n")[0]):  # its finished paragraphs will do
            draft, flaw = whole, None
        closing = next((check.closing for check in checks if check.closing), "")
        draft = await sized(len(state["draft"]), extended, state["draft"], draft, closing)
    if max(len(reply.text), len(draft)) > MAX_CHARS:
        flaw = f"The answer was cut off at the limit of {MAX_CHARS:,} characters."
    iterations = state["iterations"] + 1
    pending = Attempt(round=iterations, action=action, draft=draft, flaw=flaw)
    return {"draft": draft, "iterations": iterations, "critique": "", "pending": pending}
