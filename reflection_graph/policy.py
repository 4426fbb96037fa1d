"""The loop's decisions, as pure functions over its rounds."""

from collections.abc import Collection
from typing import Any

from reflection_graph.errors import BudgetError, ReflectionError
from reflection_graph.state import (
    APPROVE,
    Action,
    CheckRecord,
    Doubt,
    Issue,
    Judgement,
    Round,
    Source,
    State,
    StopReason,
)
from reflection_graph.text import clip, words

# The names of two problems that come from neither a check nor a criterion.
FLAWED = "whole answer"
UNREVISED = "Changes the original"
SHORT_ANSWER = 30  # words; below this, any honest repair changes most of the text
LONG_ANSWER = 300  # words; above this, reading or writing all of it again is costly
REVIEW_ACTIONS = ("edit", "feedback")  # which a person takes
INDEPENDENT_ACTIONS = ("initial", "draft", "resample")  # which see no other draft, nor feedback


# What is wrong with one round


def blocking(issues: list[Issue]) -> list[Issue]:
    """The issues that bar approval."""
    return [issue for issue in issues if issue["severity"] != "minor"]


def failed_checks(round_: Round) -> list[CheckRecord]:
    return [check for check in round_["checks"] if not check["passed"]]


def failed_judgements(round_: Round) -> list[Judgement]:
    return [judgement for judgement in round_.get("judgements", []) if not judgement["passed"]]


def is_doubt(judgement: Judgement) -> bool:
    return not judgement["passed"] and judgement.get("slight", False)


def refusals(round_: Round) -> list[Judgement]:
    """The judgements that found a fault."""
    return [judgement for judgement in failed_judgements(round_) if not is_doubt(judgement)]


def doubted(round_: Round) -> list[Judgement]:
    """The judgements that are in doubt, the likeliest fault first."""
    unsure = filter(is_doubt, failed_judgements(round_))
    return sorted(unsure, key=lambda judgement: judgement["probability"] or 0)


def doubts(round_: Round) -> list[Doubt]:
    """The result's `doubts`, if this round is the best."""
    return list(map(to_doubt, doubted(round_)))


def to_doubt(judgement: Judgement) -> Doubt:
    return Doubt(
        text=judgement["text"],
        span=judgement["span"],
        reason=judgement["note"],
        evidence=judgement["evidence"],
    )


def describe_doubt(doubt: Doubt) -> str:
    """The doubt on one line, for people."""
    sentences = [f'Unsure: "{clip(doubt["text"], 400)}"', doubt["reason"]]
    if doubt["evidence"]:
        sentences.append(f'Evidence: "{clip(doubt["evidence"], 400)}"')
    return " ".join(" ".join(sentences).split())


def other_issues(round_: Round) -> list[Issue]:
    """The critic's issues, without those that only restate one of its failed judgements."""
    if round_.get("action") == "feedback":
        return round_["issues"]
    # The list begins with one issue for each such judgement.
    checks = {check["name"] for check in round_["checks"] if check.get("per_claim")}
    restated = sum(judgement["by"] not in checks for judgement in refusals(round_))
    return round_["issues"][restated:]


def doubted_checks(round_: Round) -> list[CheckRecord]:
    """The checks that fail by doubts alone."""
    with_doubts = {judgement["by"] for judgement in doubted(round_)}
    with_faults = {judgement["by"] for judgement in refusals(round_)}
    names = with_doubts - with_faults
    judged_checks = [check for check in failed_checks(round_) if check.get("per_claim")]
    return [check for check in judged_checks if check["name"] in names]


def refusing_checks(round_: Round) -> list[CheckRecord]:
    """The checks that found a fault."""
    unsure = doubted_checks(round_)
    return [check for check in failed_checks(round_) if check not in unsure]


def protected_checks(round_: Round) -> list[CheckRecord]:
    """The checks that fail only in a file's code or link targets, which no new draft may change."""
    return [
        check
        for check in failed_checks(round_)
        if check.get("places") and all(place.get("protected") for place in check["places"])
    ]


def problems(round_: Round) -> dict[str, str]:
    """What the next draft is to cure: the feedback, by the name of its check or criterion."""
    feedback = {FLAWED: round_["flaw"]} if round_["flaw"] else {}
    left_alone = protected_checks(round_)
    for check in refusing_checks(round_):
        if check not in left_alone:
            feedback[check["name"]] = check["feedback"]
    for issue in blocking(round_["issues"]):
        name = issue["criterion"]
        feedback[name] = f"{feedback.get(name, '')} {issue['description']}".strip()
    return feedback


def with_critique(round_: Round) -> Round:
    """The round with its `critique`: APPROVE, or a list of its faults and doubts."""
    if round_["approved"]:
        return {**round_, "critique": APPROVE}
    remarks = list(problems(round_).values())
    remarks += [check["feedback"] for check in protected_checks(round_)]
    remarks += dict.fromkeys(map(describe_doubt, doubts(round_)))
    lines = [f"- {remark}" for remark in remarks]
    return {**round_, "critique": "\n".join(lines) or "Not judged."}


def has_only_doubts(round_: Round) -> bool:
    return bool(doubted(round_)) and not problems(round_)


def dropped_sentences(rounds: list[Round], draft: str) -> list[str]:
    """The sentences that shortening took out, and that the draft does not have."""
    cuts = [round_ for round_ in rounds if round_["action"] == "shorten"]
    dropped = (sentence for round_ in cuts for sentence in round_.get("removed", []))
    return [sentence for sentence in dict.fromkeys(dropped) if sentence not in draft]


def awaits_verdict(round_: Round) -> bool:
    """Whether nothing is wrong with the draft so far, and the critic has yet to read it."""
    return not (problems(round_) or round_["rejected"] or round_["repeat"] or round_["judged"])


def fails_tests(round_: Round) -> bool:
    """Whether the draft ran, and failed tests that the user gave."""
    checks = failed_checks(round_)
    return any(check.get("failures") and check["source"] == "checks" for check in checks)


def misses_task(round_: Round) -> bool:
    """Whether the draft is known not to do what the task asks."""
    return _is_unrevised(round_) or any(judgement.get("is_task") for judgement in refusals(round_))


def _is_unrevised(round_: Round) -> bool:
    return any(issue["criterion"] == UNREVISED for issue in round_["issues"])


def resolved_and_broken(old: Round, new: Round) -> tuple[list[str], list[str]]:
    """The names of the problems that the new draft resolved, and of those that it brought in."""
    resolved = [name for name in problems(old) if _is_known_to_pass(new, name)]
    broken = [name for name in problems(new) if _is_known_to_pass(old, name)]
    return resolved, broken


def _is_known_to_pass(round_: Round, name: str) -> bool:
    """A criterion that the critic never got to is not known to pass, though it is no problem."""
    was_checked = any(check["name"] == name for check in round_["checks"])
    was_examined = was_checked or round_["judged"] or name == FLAWED
    return was_examined and name not in problems(round_)


def is_short(draft: str) -> bool:
    return len(words(draft[:2000])) < SHORT_ANSWER


def is_long(draft: str) -> bool:
    return len(words(draft[:12_000])) > LONG_ANSWER


# Which round is the best


def check_score(round_: Round) -> tuple[float, ...]:
    """How well a draft does on the checks; higher is better. Self-tests only break ties."""
    failures = refusing_checks(round_)
    binding = [check["distance"] for check in failures if check["source"] != "self_tests"]
    self_tests = [check["distance"] for check in failures if check["source"] == "self_tests"]
    return -len(binding), -sum(binding), -sum(self_tests)


def rank(round_: Round) -> tuple[float, ...]:
    """A sort key for drafts; higher is better."""
    severities = [issue["severity"] for issue in round_["issues"]]
    return (
        round_["approved"],
        round_["flaw"] is None,
        bool(round_["draft"]),
        *check_score(round_),
        round_["judged"],
        -severities.count("critical"),
        -severities.count("moderate"),
        -len(doubted(round_)),
    )


def since_last_review(rounds: list[Round]) -> list[Round]:
    """The rounds from a person's last edit or feedback on. No earlier draft may outrank those."""
    for index in reversed(range(len(rounds))):
        if rounds[index]["action"] in REVIEW_ACTIONS:
            return rounds[index:]
    return rounds


def best(rounds: list[Round]) -> Round:
    """The best draft that was not rejected; of equals, the later one."""
    # If a draft is found to be still the original, so are those that it was mended from.
    first_unrevised = next((x["round"] for x in rounds if _is_unrevised(x)), -1)

    def merit(round_: Round) -> tuple[object, ...]:
        # A translation with one wrong word is better than the text that was to be translated.
        is_left_undone = round_["action"] == "initial" and misses_task(round_)
        is_left_undone |= round_["round"] <= first_unrevised
        is_whole = round_["flaw"] is None
        is_usable = not round_["rejected"], not round_["repeat"]
        return *is_usable, round_["approved"], is_whole, not is_left_undone, rank(round_)

    return max(reversed(since_last_review(rounds)), key=merit)


# What has been tried


def last_round_helped(rounds: list[Round]) -> bool:
    """Whether the last round gave a better draft, or an equal one with other issues."""
    last = rounds[-1]
    earlier = since_last_review(rounds)[:-1]
    if not earlier:
        return True
    if best(rounds) is not last:
        return False
    previous_best = best(earlier)
    has_other_issues = last["judged"] and problems(last) != problems(previous_best)
    return rank(last) > rank(previous_best) or has_other_issues


def failed_attempts(rounds: list[Round], action: Action) -> list[Round]:
    """The rounds that took this action and did not help."""
    return [
        round_
        for index, round_ in enumerate(rounds)
        if round_["action"] == action and not last_round_helped(rounds[: index + 1])
    ]


def can_cure(action: Action, rounds: list[Round], curable: Collection[str]) -> bool:
    """Whether all problems of the best draft are `curable`, and the action has not failed twice."""
    all_are_curable = set(problems(best(rounds))) <= set(curable)
    return all_are_curable and len(failed_attempts(rounds, action)) < 2


def independent_drafts(rounds: list[Round]) -> list[Round]:
    """The sound drafts that were written with no sight of another."""
    sound = [round_ for round_ in rounds if not round_["flaw"] and not round_["rejected"]]
    return [round_ for round_ in sound if round_["action"] in INDEPENDENT_ACTIONS]


def always_failing(rounds: list[Round], source: Source) -> list[str]:
    """The tests that every draft failed in the same way, if there were two drafts or more."""
    failures_by_round: list[set[tuple[str, str]]] = []
    for round_ in rounds:
        checks = [check for check in round_["checks"] if check["source"] == source]
        if checks:
            failures = (check.get("failures", {}).items() for check in checks)
            failures_by_round.append(set().union(*failures))
    if len(failures_by_round) < 2:
        return []
    return sorted(test for test, _ in set.intersection(*failures_by_round))


# When the loop ends


def stop_reason(
    state: State, rounds: list[Round], max_iters: int, *, has_critic: bool
) -> StopReason | None:
    """Why the loop ends after this round, or None if it goes on."""
    top = best(rounds)
    last = rounds[-1]
    if top["approved"]:
        return "approved"
    if last["action"] == "edit":
        return "max_iters"  # no model writes over a person's edit
    if has_only_doubts(top):
        return "doubted"
    if protected_checks(top) and not problems(top):
        return "protected"
    if state["skipped"]:
        was_sent_back = any(round_["action"] == "feedback" for round_ in rounds)
        if state["iterations"] and (not top["flaw"] or was_sent_back):
            return "single_pass"
    elif not problems(top) and not has_critic:
        return "single_pass"  # every check that there was has been set aside
    repeats = sum(round_["repeat"] for round_ in since_last_review(rounds))
    # An independent sample repeats only by chance, and the next may differ.
    if repeats >= 2 and last["action"] != "resample":
        return "stalled"
    drafts_by_this_writer = state["iterations"] - (state.get("escalated_after") or 0)
    return "max_iters" if drafts_by_this_writer >= max_iters else None


def escalates(rounds: list[Round], stop: StopReason | None) -> bool:
    """Whether a stronger model, if there is one, takes over in place of this stop."""
    return stop in ("max_iters", "stalled") and rounds[-1]["action"] != "edit"


def rounds_after_escalation(rounds: list[Round], escalated_after: int) -> list[Round]:
    """The rounds that count for the strong model.

    Of the cheap model's only the best is kept: what failed for it may work for the strong one.
    """
    best_cheap = best([round_ for round_ in rounds if round_["round"] <= escalated_after])

    def counts(round_: Round) -> bool:
        is_by_a_person = round_["action"] in ("initial", *REVIEW_ACTIONS)
        return round_ is best_cheap or round_["round"] > escalated_after or is_by_a_person

    return list(filter(counts, rounds))


def halted(error: ReflectionError) -> dict[str, Any]:
    """The state's update when a run cannot go on, yet has a draft to return."""
    reason = "budget" if isinstance(error, BudgetError) else "error"
    return {"stop_reason": reason, "error": str(error)}


def needs_review(rounds: list[Round], stop: StopReason | None, review: bool | str) -> bool:
    """Whether the run pauses for a person, in place of ending for this reason."""
    if not review or stop is None:
        return False
    if rounds[-1]["action"] == "edit":
        return stop != "approved"
    was_reviewed_before = len(since_last_review(rounds)) < len(rounds)
    return review != "unapproved" or stop != "approved" or was_reviewed_before


# Who approved


def passing_sources(round_: Round) -> list[str]:
    """The kinds of check that passed the draft. One that had nothing to test does not count."""
    sources: list[str] = []
    askers = {judgement["by"] for judgement in round_.get("judgements", [])}
    for check in round_["checks"]:
        tested_something = check.get("tests", 1) > len(check.get("set_aside", []))
        if check["name"] == "grounded":  # with no other source, the user's draft is its own
            tested_something = "grounded" in askers
        if check["passed"] and tested_something and check["source"] not in sources:
            sources.append(check["source"])
    return sources


def approvers(round_: Round) -> list[str]:
    """The result's `approved_by`."""
    if not round_["approved"]:
        return []
    if round_["action"] == "edit":
        return [*passing_sources(round_), "human"]
    if round_["judged"] and not round_.get("impression_only"):
        return [*passing_sources(round_), "critic"]
    return passing_sources(round_)


def accepted_by_person(top: Round, binding_checks: Collection[str]) -> dict[str, Any]:
    """The state's update when a person accepts the best draft.

    That settles every doubt. A check that found a fault still bars approval, and so does one of
    `binding_checks` that a halt kept from running.
    """
    never_ran = set(binding_checks) - {check["name"] for check in top["checks"]}
    if refusing_checks(top) or top["flaw"] or never_ran:
        return {"stop_reason": "overridden"}
    approved_by = [*(approvers(top) or passing_sources(top)), "human"]
    return {
        "stop_reason": "approved",
        "approved": True,
        "approved_by": approved_by,
        "critique": APPROVE,
        "doubts": [],
    }
