"""Judge one draft: the checks first, and then the critic. Nothing is mutated.

The critic gets a call of its own only if the checks all pass.
"""

from typing import NamedTuple

from reflection_graph import policy
from reflection_graph.checks.base import Check, CheckResult, DetailedResult
from reflection_graph.checks.running import run_check, run_with_fixes, to_record
from reflection_graph.errors import ReflectionError
from reflection_graph.judging import selftests
from reflection_graph.judging.impression import discount_impression
from reflection_graph.judging.judge import Judge, Judges, Submission, blaming_the_judge
from reflection_graph.judging.judged_checks import with_judge
from reflection_graph.judging.judgements import STILL_THE_ORIGINAL
from reflection_graph.judging.revision import find_flaw
from reflection_graph.models.chat import suppress_streaming
from reflection_graph.run import Run
from reflection_graph.situation import Situation
from reflection_graph.state import CheckRecord, Issue, Round
from reflection_graph.text import composed

_UNREVISED = Issue(criterion=policy.UNREVISED, description=STILL_THE_ORIGINAL, severity="critical")


class JudgedRounds(NamedTuple):
    rounds: list[Round]  # all of them, with the new one last
    error: ReflectionError | None = None  # that stopped the judging


async def judge_round(
    new: Round, situation: Situation, run: Run, judges: Judges, *, may_fix: bool = True
) -> JudgedRounds:
    """Add the new round, with its verdicts, to those of the situation.

    With `may_fix`, checks may correct the draft where that needs no model. Without it, the draft is
    only judged as it stands, and not as a revision.
    """
    # A person's edit is not compared with anything: it is checked, and it stands.
    is_revision = bool(situation.rounds) and new["action"] != "edit"
    earlier = situation.rounds_with_valid_verdicts if is_revision else []
    judge = judges.of_claims(situation, run)
    critic = judge if judges.critic is judges.of_claims else judges.critic(situation, run)
    if may_fix and new["action"] not in ("initial", "edit"):  # a model has written it
        try:
            flaw = await find_flaw(new, judge)
        except ReflectionError as error:
            rejected = "The judge could not be asked about what it removes."
            return JudgedRounds([*situation.rounds, {**new, "rejected": rejected}], error)
        if flaw:
            return JudgedRounds([*situation.rounds, {**new, "rejected": flaw, "flaw": flaw}])

    new = _reuse_verdict(new, earlier)
    evidence: list[str] = []
    # An empty patch is the project as it stands.
    if not new["repeat"] and (new["draft"].strip() or situation.settings.project):
        records: list[CheckRecord] = []
        try:
            new, evidence = await _run_checks(new, judge, critic, records, may_fix=may_fix)
        except ReflectionError as error:
            new = {**new, "checks": records}
            if is_revision and not situation.best["flaw"]:
                new = {**new, "rejected": "The checks could not judge it."}
            return JudgedRounds([*situation.rounds, new], error)
        if new["fixes"]:  # the corrected draft may be one that has been seen before
            new = _reuse_verdict(new, earlier)
    if "agreement" in new and not new["repeat"]:
        new = {**new, "judgements": [*new["judgements"], new["agreement"]]}

    rounds = [*situation.rounds, new]
    candidates = [new]
    if situation.state["brief"]["self_tests"]:  # setting a test aside can clear an earlier draft
        rounds = selftests.without_doubtful_tests(rounds)
        candidates = policy.since_last_review(rounds)[::-1]
    candidate = next(filter(policy.awaits_verdict, candidates), None)
    if candidate is None and critic.has_reviewed(new["draft"]):
        candidate = rounds[-1]  # it has faults, and the writer is to hear of all at once
    if candidate:
        try:
            decided = await _decide(candidate, evidence if candidate is rounds[-1] else [], critic)
        except ReflectionError as error:
            return JudgedRounds(rounds, error)
        rounds = [decided if round_ is candidate else round_ for round_ in rounds]
    if is_revision:
        previous_best = rounds[situation.rounds.index(situation.best)]
        resolved, broke = policy.resolved_and_broken(previous_best, rounds[-1])
        rounds[-1] = {**rounds[-1], "resolved": resolved, "broke": broke}
    return JudgedRounds(rounds)


def _reuse_verdict(new: Round, earlier: list[Round]) -> Round:
    """If the draft has been seen before, mark it as a repeat, with the verdict that it had then."""
    text = composed(new["draft"])
    for old in reversed(earlier):
        if old["flaw"] == new["flaw"] and composed(old["draft"]) == text:
            return {
                **new,
                "repeat": True,
                "checks": old["checks"],
                "issues": old["issues"],
                "judgements": old.get("judgements", []),
                "rejected": old["rejected"],
            }
    return new


async def _run_checks(
    new: Round, judge: Judge, critic: Judge, records: list[CheckRecord], *, may_fix: bool
) -> tuple[Round, list[str]]:
    """The round with the checks' verdicts, and the evidence that they have for the critic.

    `records` is filled as they end, so that it outlasts one that raises.
    """
    situation = judge.situation
    run = judge.run
    checks = [check for check in situation.checks if not check.needs_judge]
    if tests := situation.state["brief"]["self_tests"]:
        checks.append(selftests.as_check(tests, situation.settings.sandbox))
    # A model's judgement is costly, so it is asked last and once, after any correction.
    judged_checks = [with_judge(check, judge) for check in situation.checks if check.needs_judge]
    if not (checks or judged_checks):
        return new, []
    results: list[CheckResult] = []

    def add_result(check: Check, result: CheckResult) -> None:
        entry = to_record(check, result)
        results.append(result)
        records.append(entry)
        facts = {"name": check.name, "passed": entry["passed"], "feedback": entry["feedback"]}
        run.emit("check", situation.state, round=new["round"], **facts)

    is_fixable = may_fix and not new["flaw"] and new["action"] != "edit"
    with suppress_streaming():
        async with run.deadline():
            if is_fixable and any(check.fix for check in checks):
                check_input = situation.check_input(new["draft"], run)
                fixed, fixes, fixed_results = await run_with_fixes(checks, check_input)
                removed = [*new["removed"], *fixed.removed]
                new = {**new, "draft": fixed.text, "fixes": fixes, "removed": removed}
                for check, result in zip(checks, fixed_results, strict=True):
                    add_result(check, result)
            check_input = situation.check_input(new["draft"], run)
            for check in checks[len(results) :]:
                add_result(check, await run_check(check, check_input))
            if _is_for_the_critic(new, situation):
                passed = _passed_checks(records, situation)
                critic.expect_review(Submission(new["draft"], _evidence_of(results), passed))
            for check in judged_checks:
                add_result(check, await run_check(check, check_input))
    detailed = [result for result in results if isinstance(result, DetailedResult)]
    judgements = [judgement for result in detailed for judgement in result.judgements]
    return {**new, "checks": records, "judgements": judgements}, _evidence_of(results)


def _evidence_of(results: list[CheckResult]) -> list[str]:
    return [result.evidence for result in results if isinstance(result, DetailedResult)]


def _passed_checks(records: list[CheckRecord], situation: Situation) -> list[Check]:
    names = {record["name"] for record in records if record["passed"]}
    return [check for check in situation.checks if check.name in names]


async def _decide(candidate: Round, evidence: list[str], critic: Judge) -> Round:
    """Approve a draft that has no problem so far, or refuse it, with the critic if there is one."""
    situation = critic.situation
    decided = candidate.copy()
    if candidate["action"] == "edit":
        decided["approved"] = True
    elif _must_be_revised(candidate, situation):
        decided["issues"] = [_UNREVISED]
    elif situation.state["skipped"]:
        decided["approved"] = False
    elif _is_for_the_critic(candidate, situation):
        passed = _passed_checks(candidate["checks"], situation)
        with blaming_the_judge():
            verdict = await critic.review(Submission(candidate["draft"], evidence, passed))
        decided["judged"] = True
        decided["approved"] = verdict.approved
        decided["issues"] = verdict.issues
        decided["judgements"] = [*candidate.get("judgements", []), *verdict.judgements]
    else:
        decided["approved"] = bool(policy.passing_sources(candidate))
    if policy.failed_checks(decided) or policy.doubted(decided):
        decided["approved"] = False
    if decided["judged"] and critic.is_small:
        decided = discount_impression(decided, situation, evidence)
    return policy.with_critique(decided)


def _must_be_revised(round_: Round, situation: Situation) -> bool:
    return situation.settings.revise and situation.is_original(round_["draft"])


def _is_for_the_critic(round_: Round, situation: Situation) -> bool:
    """Whether the critic reads the draft. It skips an unchanged file that only had to pass checks."""
    if not situation.settings.has_critic or situation.state["skipped"]:
        return False
    if round_["flaw"] or round_["action"] == "edit" or _must_be_revised(round_, situation):
        return False
    demands = [
        situation.user_task,
        situation.state["brief"]["criteria"],
        situation.sources,
        situation.reviewer_feedback,
    ]
    has_original = bool(situation.original or situation.settings.project)
    is_unchanged = has_original and situation.is_original(round_["draft"])
    return any(demands) or not is_unchanged
