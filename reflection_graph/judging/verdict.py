"""Read a critic's reply. Anything doubtful is unreadable, and unreadable never approves."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import regex

from reflection_graph.kinds.replies import STRING, json_objects, strict_object
from reflection_graph.policy import blocking
from reflection_graph.state import Issue, Judgement, Severity

_SEVERITY = {"type": "string", "enum": ["critical", "moderate", "minor"]}
_ISSUE = strict_object(criterion=STRING, description=STRING, severity=_SEVERITY)
SCHEMA = strict_object(
    is_satisfactory={"type": "boolean"},
    issues={"type": "array", "items": _ISSUE, "maxItems": 3},
    overall_verdict=STRING,
)
_CRITICAL = {"critical", "high", "major", "severe", "blocker", "fatal"}
_MINOR = {"minor", "low", "nit", "nitpick", "trivial", "info", "suggestion"}
_APPROVAL = regex.compile(r"(?:(?:final |overall )?(?:verdict|decision) ?[:-] ?)?approved?[.!]?")
_REFUSAL = regex.compile(
    r"\b(?:not|cannot|can['’]t|never) (?:\w+ )?approve|disapprove|verdict: (?:reject|revise)"
)
# "Once the dates are fixed, I will say" makes the next line a promise, not a verdict.
_CONDITION = r"\b(?:then|once|if|after|when|until|unless|provided|before|otherwise|pending)\b"
_PROMISE = regex.compile(
    r"(?:[:,…—-]|\.\.\.|\b(?:not|never|cannot|say|write|to|will|would|can|could|be|i|and))\Z"
    rf"|{_CONDITION}[^.!?]*+\Z"
    rf"|\A(?=.*{_CONDITION}).*\b(?:i|we)(?: would| will| can| could|['’]d|['’]ll) (?:\w+ )?(?:say|approve)"
)
_LABEL = regex.compile(r"(?:\w+ )?(?:verdict|decision):|-{3,}")
_LOOKS_LIKE_JSON = regex.compile(r"\A\s*(?:```\w*\s*)?(?:\{|\[\s*[\]{]|null\s*\Z)|is_satisfactory")


class Verdict(NamedTuple):
    approved: bool
    issues: list[Issue]
    judgements: Sequence[Judgement] = ()


def read_verdict(reply: str) -> Verdict | None:
    """The verdict in JSON or in plain text, or None if there is none to be read."""
    objects = [found for found in json_objects(reply) if "is_satisfactory" in found]
    if not objects:
        unreadable = _LOOKS_LIKE_JSON.search(reply) or not regex.search(r"\w", reply)
        return None if unreadable else _from_text(reply)
    verdicts = [verdict for found in objects if (verdict := _from_json(found))]
    # A critic may quote a verdict that the draft planted, so the harshest one counts.
    harshest = min(verdicts, key=lambda verdict: verdict.approved, default=None)
    if harshest and harshest.approved:
        if len(verdicts) < len(regex.findall(r"(?<!\\)\"is_satisfactory\"", reply)):
            return None
        prose = reply[: reply.find("{")] + reply[reply.rfind("}") :]
        if _REFUSAL.search(prose.lower()):
            return _refusal(reply)
    return harshest


def _refusal(text: str) -> Verdict:
    issue = Issue(criterion="overall", description=text.strip(), severity="moderate")
    return Verdict(False, [issue])


def _from_text(reply: str) -> Verdict:
    plain = regex.sub(r"[*_`#✅]", "", reply).lower()
    lines = [" ".join(line.split()) for line in plain.splitlines() if line.strip()] or [""]
    promised = len(lines) > 1 and _PROMISE.search(lines[-2]) and not _LABEL.fullmatch(lines[-2])
    if _APPROVAL.fullmatch(lines[-1]) and not promised and not _REFUSAL.search(plain):
        return Verdict(True, [])
    return _refusal(reply)


def _from_json(found: dict[str, Any]) -> Verdict | None:
    satisfied, listed = str(found["is_satisfactory"]).lower(), found.get("issues") or []
    if satisfied not in ("true", "false") or not isinstance(listed, list):
        return None
    issues = [_issue(item if isinstance(item, dict) else {"description": item}) for item in listed]
    if satisfied == "false" and not issues:
        return _refusal(str(found.get("overall_verdict") or "The critic is not satisfied."))
    return Verdict(not blocking(issues), issues)


def _issue(item: dict[str, Any]) -> Issue:
    word = str(item.get("severity")).strip().lower()
    severity: Severity = "critical" if word in _CRITICAL else "moderate"
    return Issue(
        criterion=str(item.get("criterion") or "overall"),
        description=str(item.get("description") or item),
        severity="minor" if word in _MINOR else severity,
    )
