"""Judge one draft: the checks first, and the critic only if they all pass."""

from copy import deepcopy

from reflection_graph import policy, selftests
from reflection_graph.brief import checks_of, subject_of
from reflection_graph.checks.base import Finding
from reflection_graph.checks.running import record, run_check, run_with_fixes
from reflection_graph.concurrency import sized
from reflection_graph.critic import ask_critic
from reflection_graph.drafts import elision
from reflection_graph.errors import ReflectionError
from reflection_graph.run import Run
from reflection_graph.state import Round, State
from reflection_graph.text import composed


async def judge(new: Round, earlier: list[Round], state: State, run: Run) -> None:
    """Fill in the round's record. If this raises, the record holds what was found till then."""
    # A person's edit is not compared with anything: it is checked, and it stands.
    before = policy.best(earlier) if earlier and new["action"] != "edit" else None
    size = len(new["draft"])
    if before and (
        gap := await sized(size, elision, new["draft"], state["task"] + before["draft"])
    ):
        new["rejected"] = new["flaw"] = f'It says "{gap}" in place of content.'
        return
    evidence = []
    if not (before and _repeats(new, earlier)) and new["draft"].strip():
        try:
            evidence = await _check(new, state, run)
        except ReflectionError:
            if before and not before["flaw"]:
                new["rejected"] = "The checks could not judge it."
            raise
        if before and new["fixes"]:
            _repeats(new, earlier)
    candidates = [new]
    if state["brief"]["self_tests"]:  # setting a test aside can clear an earlier draft
        selftests.set_aside_doubtful([*earlier, new])
        candidates = policy.standing([*earlier, new])[::-1]
    if clean := next(filter(policy.awaits_verdict, candidates), None):
        await _decide(clean, evidence if clean is new else [], state, run)
    if before:
        new["resolved"], new["broke"] = policy.changes(before, new)
        limit = run.setup.max_change_ratio
        if not new["repeat"] and await sized(size, policy.over_corrects, new, before, limit):
            new["rejected"] = f"The repair changed more than {limit:.0%} of the words."
        if new["action"] == "patch" and policy.check_score(new) <= policy.check_score(before):
            new["rejected"] = "The new sentence did not help."


def _repeats(new: Round, earlier: list[Round]) -> bool:
    """If the draft has been seen before, give it the verdict that it had then."""
    text = composed(new["draft"])
    for old in reversed(policy.standing(earlier)):
        if old["flaw"] == new["flaw"] and composed(old["draft"]) == text:
            new["repeat"], new["rejected"] = True, old["rejected"]
            new["checks"], new["issues"] = deepcopy(old["checks"]), old["issues"]
            return True
    return False


async def _check(new: Round, state: State, run: Run) -> list[str]:
    """Record the checks' verdicts, and return what they have to show the critic."""
    checks = checks_of(state, run)
    if tests := state["brief"]["self_tests"]:
        checks.append(selftests.as_check(tests, run.setup.sandbox))
    subject = subject_of(state, new["draft"])
    async with run.deadline():
        if new["flaw"] or new["action"] == "edit":
            results = [await run_check(check, subject) for check in checks]
        else:
            new["draft"], new["fixes"], results = await run_with_fixes(checks, subject)
    new["checks"] = [record(check, result) for check, result in zip(checks, results, strict=True)]
    return [result.evidence for result in results if isinstance(result, Finding)]


async def _decide(clean: Round, evidence: list[str], state: State, run: Run) -> None:
    """The verdict on a draft that fails no check."""
    if clean["action"] == "edit":
        clean["approved"] = True
    elif state["skipped"]:
        return
    elif run.has_critic:
        clean["approved"], clean["issues"] = await ask_critic(state, run, clean["draft"], evidence)
        clean["judged"] = True
    else:
        clean["approved"] = bool(policy.vouching(clean))
    clean["critique"] = policy.critique_of(clean)
