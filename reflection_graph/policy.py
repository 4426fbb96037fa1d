"""The loop's decisions, as pure functions over its rounds."""

from collections.abc import Collection
from typing import Any

from reflection_graph.errors import BudgetError, ReflectionError
from reflection_graph.state import APPROVE, Action, CheckRecord, Issue, Round, State, StopReason
from reflection_graph.text import words

WHOLE = "whole answer"
UNREVISED = "Changes the original"
SHORT_ANSWER = 30  # words; below this, any honest repair changes most of the text
LONG_ANSWER = 300  # above this, reading or writing all of it again is dear
BY_A_PERSON = ("edit", "feedback")
BLIND = ("initial", "draft", "resample")  # with no sight of another draft, or of its feedback


def blocking(issues: list[Issue]) -> list[Issue]:
    return [issue for issue in issues if issue["severity"] != "minor"]


def other_issues(round_: Round) -> list[Issue]:
    """Those of the critic's issues that its judgements do not say already. These come first."""
    doubts = [x for x in round_.get("judgements", []) if x["by"] == "critic" and not x["passed"]]
    return round_["issues"][0 if round_["action"] == "feedback" else len(doubts) :]


def failed(round_: Round) -> list[CheckRecord]:
    return [check for check in round_["checks"] if not check["passed"]]


def check_score(round_: Round) -> tuple[float, ...]:
    """Higher is better. Tests that the model wrote only break ties between the others."""
    binding = [check["distance"] for check in failed(round_) if check["source"] != "self_tests"]
    own = [check["distance"] for check in failed(round_) if check["source"] == "self_tests"]
    return -len(binding), -sum(binding), -sum(own)


def rank(round_: Round) -> tuple[float, ...]:
    severities = [issue["severity"] for issue in round_["issues"]]
    return (
        round_["approved"],
        round_["flaw"] is None,
        bool(round_["draft"]),
        *check_score(round_),
        round_["judged"],
        -severities.count("critical"),
        -severities.count("moderate"),
    )


def standing(rounds: list[Round]) -> list[Round]:
    """The rounds since a person last stepped in: nothing may outrank their word."""
    turns = [i for i, round_ in enumerate(rounds) if round_["action"] in BY_A_PERSON]
    return rounds[turns[-1] :] if turns else rounds


def best(rounds: list[Round]) -> Round:
    """The best draft that was not rejected; of equals, the later one."""
    latest_first = reversed(standing(rounds))
    return max(latest_first, key=lambda r: (not r["rejected"], not r["repeat"], rank(r)))


def misgivings(round_: Round) -> list[CheckRecord]:
    """The checks that fail by slight doubts alone. They bar approval, but call for no new draft."""
    doubts = [found for found in round_.get("judgements", []) if not found["passed"]]
    slight = {x["by"] for x in doubts} - {x["by"] for x in doubts if not x.get("slight")}
    return [check for check in failed(round_) if check["name"] in slight]


def problems(round_: Round) -> dict[str, str]:
    """What the next draft is to cure, by name."""
    found = {WHOLE: round_["flaw"]} if round_["flaw"] else {}
    left = misgivings(round_)
    found |= {check["name"]: check["feedback"] for check in failed(round_) if check not in left}
    for issue in blocking(round_["issues"]):
        name = issue["criterion"]
        found[name] = f"{found.get(name, '')} {issue['description']}".strip()
    return found


def with_critique(round_: Round) -> Round:
    texts = [*problems(round_).values(), *(check["feedback"] for check in misgivings(round_))]
    faults = "\n".join(f"- {text}" for text in texts)
    return {**round_, "critique": APPROVE if round_["approved"] else faults or "Not judged."}


def awaits_verdict(round_: Round) -> bool:
    return not (problems(round_) or round_["rejected"] or round_["repeat"] or round_["judged"])


def changes(old: Round, new: Round) -> tuple[list[str], list[str]]:
    """What the new draft resolved and what it broke, as far as both were examined."""

    def cleared(round_: Round, name: str) -> bool:
        checked = any(check["name"] == name for check in round_["checks"])
        return name not in problems(round_) and (checked or round_["judged"] or name == WHOLE)

    return (
        [name for name in problems(old) if cleared(new, name)],
        [name for name in problems(new) if cleared(old, name)],
    )


def is_short(draft: str) -> bool:
    return len(words(draft[:2000])) < SHORT_ANSWER


def is_long(draft: str) -> bool:
    return len(words(draft[:12_000])) > LONG_ANSWER


def helped(rounds: list[Round]) -> bool:
    """Whether the last round moved the run forward."""
    last, earlier = rounds[-1], standing(rounds)[:-1]
    if not earlier:
        return True
    if best(rounds) is not last:
        return False
    before = best(earlier)
    new_issues = last["judged"] and problems(last) != problems(before)
    return rank(last) > rank(before) or new_issues


def in_vain(rounds: list[Round], action: Action) -> list[Round]:
    """The rounds that took this action and did not help."""
    taken = [place for place, round_ in enumerate(rounds) if round_["action"] == action]
    return [rounds[place] for place in taken if not helped(rounds[: place + 1])]


def can_cure(action: Action, rounds: list[Round], curable: Collection[str]) -> bool:
    """Whether it can cure all that is wrong with the best draft, and has not failed twice."""
    return set(problems(best(rounds))) <= set(curable) and len(in_vain(rounds, action)) < 2


def independent(rounds: list[Round]) -> list[Round]:
    return [r for r in rounds if r["action"] in BLIND and not r["flaw"] and not r["rejected"]]


def fails_tests(round_: Round) -> bool:
    """Whether the draft ran, and failed tests that the user gave."""
    return any(c.get("failures") and c["source"] == "checks" for c in failed(round_))


def stop_reason(state: State, rounds: list[Round], most: int, critic: bool) -> StopReason | None:
    """Why the loop ends after this round, if it does."""
    top, last, skipped, iterations = best(rounds), rounds[-1], state["skipped"], state["iterations"]
    if top["approved"]:
        return "approved"
    if last["action"] == "edit":
        return "max_iters"
    if misgivings(top) and not problems(top):
        return "doubted"
    asked_again = any(round_["action"] == "feedback" for round_ in rounds)
    if skipped and iterations and (not top["flaw"] or asked_again):
        return "single_pass"
    if not (skipped or problems(top) or critic):
        return "single_pass"  # every check that there was has been set aside
    # A blind sample that repeats is chance, and the next may differ.
    if sum(round_["repeat"] for round_ in standing(rounds)) >= 2 and last["action"] != "resample":
        return "stalled"
    own = iterations - (state.get("escalated_after") or 0)
    return "max_iters" if own >= most else None


def escalates(rounds: list[Round], stop: StopReason | None) -> bool:
    """Whether a stronger model, if there is one, takes over in place of this stop."""
    return stop in ("max_iters", "stalled") and rounds[-1]["action"] != "edit"


def taken_over(rounds: list[Round], after: int) -> list[Round]:
    """Of the cheap model's rounds only the best: what failed for it may work for the strong one."""
    cheap = [r for r in rounds if r["round"] <= after]
    top = best(cheap)
    return [
        r
        for r in rounds
        if r is top or r["round"] > after or r["action"] in ("initial", *BY_A_PERSON)
    ]


def halted(error: ReflectionError) -> dict[str, Any]:
    """How a run ends when it cannot go on, yet has a draft to return."""
    reason = "budget" if isinstance(error, BudgetError) else "error"
    return {"stop_reason": reason, "error": str(error)}


def accepted(top: Round) -> dict[str, Any]:
    """How a run ends when a person accepts its best draft."""
    if failed(top) or top["flaw"]:
        return {"stop_reason": "overridden"}
    by = [*(approvers(top) or vouching(top)), "human"]
    return {"stop_reason": "approved", "approved": True, "approved_by": by, "critique": APPROVE}


def needs_review(rounds: list[Round], stop: StopReason | None, review: bool | str) -> bool:
    if not review or stop in (None, "error", "budget"):
        return False
    if rounds[-1]["action"] == "edit":
        return stop != "approved"
    person_involved = len(standing(rounds)) < len(rounds)
    return review != "unapproved" or stop != "approved" or person_involved


def vouching(round_: Round) -> list[str]:
    """The kinds of check that passed the draft. A suite with every test set aside is none."""
    passed = [check for check in round_["checks"] if check["passed"]]
    real = [check for check in passed if check.get("tests", 1) > len(check.get("set_aside", []))]
    return list(dict.fromkeys(check["source"] for check in real))


def approvers(round_: Round) -> list[str]:
    if not round_["approved"]:
        return []
    if round_["action"] == "edit":
        return [*vouching(round_), "human"]
    return [*vouching(round_), "critic"] if round_["judged"] else vouching(round_)


def always_failing(rounds: list[Round], source: str) -> list[str]:
    """Tests that two or more attempts, and all of them, failed in the same way."""
    seen = [
        {pair for check in own for pair in check.get("failures", {}).items()}
        for round_ in rounds
        if (own := [check for check in round_["checks"] if check["source"] == source])
    ]
    return sorted(test for test, _ in set.intersection(*seen)) if len(seen) > 1 else []
