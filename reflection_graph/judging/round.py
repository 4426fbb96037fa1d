"""Judge one draft: the checks first, and the critic only if they all pass. Nothing is mutated."""

from reflection_graph import policy
from reflection_graph.checks.base import Check, CheckResult, DetailedResult
from reflection_graph.checks.running import failing, record, run_check, run_with_fixes
from reflection_graph.concurrency import sized
from reflection_graph.errors import ReflectionError
from reflection_graph.judging import selftests
from reflection_graph.judging.choice import critic_for, judging
from reflection_graph.judging.grounded import with_judge
from reflection_graph.judging.judge import STILL_THE_ORIGINAL
from reflection_graph.kinds.elision import elision, loss
from reflection_graph.models.chat import unstreamed
from reflection_graph.run import Run
from reflection_graph.situation import Situation
from reflection_graph.state import CheckRecord, Issue, Round
from reflection_graph.text import composed

_UNREVISED = Issue(criterion=policy.UNREVISED, description=STILL_THE_ORIGINAL, severity="critical")


async def judge(
    new: Round, now: Situation, run: Run, *, mend: bool = True
) -> tuple[list[Round], ReflectionError | None]:
    """All the rounds, with the new one last; and what stopped the judging, if something did."""
    # A person's edit is not compared with anything: it is checked, and it stands.
    before = now.best if now.rounds and new["action"] != "edit" else None
    size, task = len(new["draft"]), now.state["task"]
    if before and (gap := await sized(size, elision, new["draft"], before["draft"], task)):
        flaw = f'It says "{gap}" in place of content.'
        return [*now.rounds, {**new, "rejected": flaw, "flaw": flaw}], None

    if before and (lost := await sized(size, _lost, new["draft"], now)):
        return [*now.rounds, {**new, "rejected": lost, "flaw": lost}], None

    earlier, evidence = now.judged_alike if before else [], list[str]()
    new = _as_repeat(new, earlier)
    if not new["repeat"] and new["draft"].strip():
        try:
            new, evidence = await _checked(new, now, run, mend)
        except ReflectionError as error:
            if before and not before["flaw"]:
                new = {**new, "rejected": "The checks could not judge it."}
            return [*now.rounds, new], error
        if new["fixes"]:
            new = _as_repeat(new, earlier)

    rounds, candidates = [*now.rounds, new], [new]
    if now.state["brief"]["self_tests"]:  # setting a test aside can clear an earlier draft
        rounds = selftests.without_doubtful(rounds)
        candidates = policy.standing(rounds)[::-1]
    if clean := next(filter(policy.awaits_verdict, candidates), None):
        try:
            decided = await _decided(clean, evidence if clean is rounds[-1] else [], now, run)
        except ReflectionError as error:
            return rounds, error
        rounds = [decided if round_ is clean else round_ for round_ in rounds]
    if before:
        resolved, broke = policy.changes(rounds[now.rounds.index(before)], rounds[-1])
        rounds[-1] = {**rounds[-1], "resolved": resolved, "broke": broke}
    return rounds, None


def _lost(draft: str, now: Situation) -> str | None:
    """With no task, nothing asks for a part of a file to go, and its checks may not miss it."""
    if now.order or not now.original:
        return None
    # A limit on length accounts for a loss, unless twice the draft would fit it too.
    if failing([c for c in now.checks if c.steering.wants_fewer], f"{draft}\n\n{draft}"):
        return None
    return loss(draft, now.original, now.kind.is_code)


def _has_question(draft: str, now: Situation) -> bool:
    """For the critic. A file that was only to pass its checks, and does, raises none."""
    asked = now.order or now.state["brief"]["criteria"] or now.sources or now.feedback
    return bool(asked) or not (now.original and now.is_untouched(draft))


def _as_repeat(new: Round, earlier: list[Round]) -> Round:
    """If the draft has been seen before, it gets the verdict that it had then."""
    text = composed(new["draft"])
    for old in reversed(earlier):
        if old["flaw"] == new["flaw"] and composed(old["draft"]) == text:
            new = {**new, "checks": old["checks"], "issues": old["issues"]}
            new = {**new, "judgements": old.get("judgements", [])}
            return {**new, "repeat": True, "rejected": old["rejected"]}
    return new


async def _checked(new: Round, now: Situation, run: Run, mend: bool) -> tuple[Round, list[str]]:
    """The round with the checks' verdicts, and what they have to show the critic."""
    checks = [check for check in now.checks if not check.needs_judge]
    last = [with_judge(check, now, run) for check in now.checks if check.needs_judge]
    if tests := now.state["brief"]["self_tests"]:
        checks = [*checks, selftests.as_check(tests, now.settings.sandbox)]
    if not (checks or last):
        return new, []
    results, records = list[CheckResult](), list[CheckRecord]()

    def ended(check: Check, result: CheckResult) -> None:
        results.append(result)
        records.append(entry := record(check, result))
        facts = {"name": check.name, "passed": entry["passed"], "feedback": entry["feedback"]}
        run.tell("check", now.state, round=new["round"], **facts)

    may_fix = mend and not new["flaw"] and new["action"] != "edit"
    with unstreamed():
        async with run.deadline():
            if may_fix and any(check.fix for check in checks):
                fixed, fixes, found = await run_with_fixes(checks, now.subject(new["draft"], run))
                removed = [*new["removed"], *fixed.removed]
                new = {**new, "draft": fixed.text, "fixes": fixes, "removed": removed}
                for check, result in zip(checks, found, strict=True):
                    ended(check, result)
            # A model's judgement is dear, so it is asked once, of the draft as it was mended.
            for check in [*checks, *last][len(results) :]:
                ended(check, await run_check(check, now.subject(new["draft"], run)))
    findings = [result for result in results if isinstance(result, DetailedResult)]
    new = {**new, "judgements": [found for result in findings for found in result.judgements]}
    return {**new, "checks": records}, [result.evidence for result in findings]


async def _decided(clean: Round, evidence: list[str], now: Situation, run: Run) -> Round:
    """The verdict on a draft that has no problem so far."""
    if clean["action"] == "edit":
        clean = {**clean, "approved": True}
    elif now.settings.revise and now.is_untouched(clean["draft"]):
        clean = {**clean, "issues": [_UNREVISED]}
    elif (
        now.settings.has_critic and not now.state["skipped"] and _has_question(clean["draft"], now)
    ):
        with judging():
            approved, issues, more = await critic_for(now, run).review(clean["draft"], evidence)
        clean = {**clean, "approved": approved, "issues": issues, "judged": True}
        clean = {**clean, "judgements": [*clean.get("judgements", []), *more]}
    elif not now.state["skipped"]:
        clean = {**clean, "approved": bool(policy.vouching(clean))}
    return policy.with_critique(
        {**clean, "approved": clean["approved"] and not policy.failed(clean)}
    )
