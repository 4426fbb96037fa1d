"""The loop's decisions, as pure functions over its rounds."""

from reflection_graph.critique import blocking
from reflection_graph.diff import change_ratio
from reflection_graph.state import APPROVE, Action, CheckRecord, Round, StopReason
from reflection_graph.text import words

WHOLE = "whole answer"
SHORT_ANSWER = 30  # words; below this, any honest repair changes most of the text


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
    turns = [i for i, round_ in enumerate(rounds) if round_["action"] in ("edit", "feedback")]
    return rounds[turns[-1] :] if turns else rounds


def best(rounds: list[Round]) -> Round:
    """The best draft that was not rejected; of equals, the later one."""
    return max(
        reversed(standing(rounds)), key=lambda r: (not r["rejected"], not r["repeat"], rank(r))
    )


def problems(round_: Round) -> dict[str, str]:
    """What keeps a draft from approval, by name."""
    found = {WHOLE: round_["flaw"]} if round_["flaw"] else {}
    found |= {check["name"]: check["feedback"] for check in failed(round_)}
    for issue in blocking(round_["issues"]):
        name = issue["criterion"]
        found[name] = f"{found.get(name, '')} {issue['description']}".strip()
    return found


def critique_of(round_: Round) -> str:
    if round_["approved"]:
        return APPROVE
    return "\n".join(f"- {text}" for text in problems(round_).values()) or "Not judged."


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


def over_corrects(new: Round, old: Round, limit: float) -> bool:
    """Whether a repair rewrote too much without earning it."""
    earned = (
        new["approved"]
        or check_score(new) > check_score(old)
        or any(issue["severity"] == "critical" for issue in old["issues"])
    )
    if earned or new["action"] != "repair" or len(words(old["draft"][:2000])) < SHORT_ANSWER:
        return False
    return change_ratio(old["draft"], new["draft"]) > limit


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


def independent(rounds: list[Round]) -> list[Round]:
    """Whole drafts that were written without sight of any other, or of its feedback."""
    blind = ("initial", "draft", "resample")
    return [r for r in rounds if r["action"] in blind and not r["flaw"] and not r["rejected"]]


def next_action(rounds: list[Round]) -> Action:
    """Repair the best draft, unless repairing it has been tried and did not help."""
    if not rounds:
        return "draft"
    top, last = best(rounds), rounds[-1]
    if top["flaw"]:
        return "restart"
    if not problems(top):  # the user's own draft, which nothing could judge
        return "draft"
    if last["action"] == "feedback":
        return "repair"
    if any(c["source"] == "self_tests" for c in failed(top)) and len(independent(rounds)) < 2:
        return "resample"  # a second opinion, before code is bent to a test that may be wrong
    if last["repeat"]:
        return "restart" if last["action"] == "repair" else "repair"
    since = [i for i, r in enumerate(rounds) if r["round"] >= top["round"]]
    in_vain = any(rounds[i]["action"] == "repair" and not helped(rounds[: i + 1]) for i in since)
    return "restart" if in_vain else "repair"


def worth_trying(action: Action, rounds: list[Round], curable: set[str]) -> bool:
    """Whether it can cure all that is wrong with the best draft, and has not failed twice."""
    in_vain = sum(
        r["action"] == action and not helped(rounds[: i + 1]) for i, r in enumerate(rounds)
    )
    faults = problems(best(rounds))
    return bool(faults) and faults.keys() <= curable and in_vain < 2


def repaired_in_vain(rounds: list[Round]) -> bool:
    """Whether a repair has left just these faults before, in whichever draft."""
    own = standing(rounds)
    return any(
        r["action"] == "repair" and not helped(own[: i + 1]) and not r["issues"]
        for i, r in enumerate(own)
        if problems(r).keys() == problems(best(rounds)).keys()
    )


def fails_tests(round_: Round) -> bool:
    """Whether the draft ran, and failed tests that the user gave."""
    return any(c.get("failures") and c["source"] == "checks" for c in failed(round_))


def can_grow(draft: str) -> bool:
    """Whether a draft is running text, to which a paragraph can be added."""
    return len(words(draft[:2000])) >= SHORT_ANSWER and not draft.endswith(("```", "}", "</html>"))


def stop_reason(rounds: list[Round], iterations: int, max_iters: int) -> StopReason | None:
    if best(rounds)["approved"]:
        return "approved"
    if sum(round_["repeat"] for round_ in standing(rounds)) >= 2:
        return "stalled"
    return "max_iters" if iterations >= max_iters else None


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
    return vouching(round_) + (["critic"] if round_["judged"] else [])


def always_failing(rounds: list[Round], source: str) -> list[str]:
    """Tests that two or more attempts, and all of them, failed in the same way."""
    seen = [
        {pair for check in own for pair in check.get("failures", {}).items()}
        for round_ in rounds
        if (own := [check for check in round_["checks"] if check["source"] == source])
    ]
    return sorted(test for test, _ in set.intersection(*seen)) if len(seen) > 1 else []
