"""The `generate` node: write a first draft, repair the best one, or start afresh."""

from dataclasses import replace

from reflection_graph import patches, policy
from reflection_graph.brief import background, checks_of
from reflection_graph.concurrency import sized
from reflection_graph.conversation import conversation, draft_request
from reflection_graph.drafts import extended, to_draft, without_tests
from reflection_graph.errors import BudgetError, ModelError
from reflection_graph.models.base import Reply, Request
from reflection_graph.prompts import joined, quoted
from reflection_graph.run import Run, halted
from reflection_graph.state import MAX_CHARS, Action, Attempt, State, Update

EXTEND_TOKENS = 400  # asked for a paragraph, a small model may write on without end
PATCH_TOKENS = 50  # for each use of the phrase, beyond the length of the old sentence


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
    prose = state["brief"]["kind"] in ("text", "email", "report", "analysis")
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
