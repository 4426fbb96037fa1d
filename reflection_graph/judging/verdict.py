"""Read a critic's reply. Anything doubtful is unreadable, and unreadable never approves."""

from typing import Any

import regex

from reflection_graph.findings import Finding, Severity, issue
from reflection_graph.kinds.replies import STRING_SCHEMA, find_json_objects, object_schema

_SEVERITY = {"type": "string", "enum": ["critical", "moderate", "minor"]}
ISSUE_FIELDS = {"criterion": STRING_SCHEMA, "description": STRING_SCHEMA, "severity": _SEVERITY}
MOST_ISSUES = 50  # held to a schema with no bound, a model may go on for ever
SCHEMA = object_schema(
    is_satisfactory={"type": "boolean"},
    issues={"type": "array", "items": object_schema(**ISSUE_FIELDS), "maxItems": MOST_ISSUES},
    overall_verdict=STRING_SCHEMA,
)
_CRITICAL = {"critical", "high", "major", "severe", "blocker", "fatal"}
_MINOR = {"minor", "low", "nit", "nitpick", "trivial", "info", "suggestion"}
# "approve", "approved." or "final verdict: approve".
_APPROVAL = regex.compile(r"(?:(?:final |overall )?(?:verdict|decision) ?[:-] ?)?approved?[.!]?")
_REFUSAL = regex.compile(
    r"\b(?:not|cannot|can['’]t|never) (?:\w+ )?approve|disapprove|verdict: (?:reject|revise)"
)
_CONDITION = r"\b(?:then|once|if|after|when|until|unless|provided|before|otherwise|pending)\b"
# "Once the dates are fixed, I will say" makes the next line a promise, not a verdict.
_PROMISE = regex.compile(
    r"(?:[:,…—-]|\.\.\.|\b(?:not|never|cannot|say|write|to|will|would|can|could|be|i|and))\Z"
    rf"|{_CONDITION}[^.!?]*+\Z"
    rf"|\A(?=.*{_CONDITION}).*\b(?:i|we)(?: would| will| can| could|['’]d|['’]ll) (?:\w+ )?(?:say|approve)"
)
# "verdict:" on a line of its own, or a rule.
_LABEL = regex.compile(r"(?:\w+ )?(?:verdict|decision):|-{3,}")
_LOOKS_LIKE_JSON = regex.compile(r"\A\s*(?:```\w*\s*)?(?:\{|\[\s*[\]{]|null\s*\Z)|is_satisfactory")
_VERDICT_KEY = regex.compile(r"(?<!\\)\"is_satisfactory\"")


def approves(issues: list[Finding] | None) -> bool:
    """Whether a reply was read, and its issues are minor at most."""
    return issues is not None and all(found["status"] == "note" for found in issues)


def read_verdict(reply: str) -> list[Finding] | None:
    """The issues of a verdict in JSON or in plain text, or None if there is none to be read."""
    objects = [entry for entry in find_json_objects(reply) if "is_satisfactory" in entry]
    if not objects:
        is_broken_json = bool(_LOOKS_LIKE_JSON.search(reply))
        has_words = bool(regex.search(r"\w", reply))
        return _from_text(reply) if has_words and not is_broken_json else None
    verdicts = [verdict for verdict in map(_from_json, objects) if verdict is not None]
    # A critic may quote a verdict that the draft planted, so the harshest one counts.
    harshest = min(verdicts, key=approves, default=None)
    if not approves(harshest):
        return harshest
    if len(verdicts) < len(_VERDICT_KEY.findall(reply)):  # one that was not read may refuse
        return None
    around_the_json = reply[: reply.find("{")] + reply[reply.rfind("}") :]
    return _refusal(reply) if _REFUSAL.search(around_the_json.lower()) else harshest


def _refusal(feedback: str) -> list[Finding]:
    return [issue("overall", feedback.strip(), "moderate")]


def _from_text(reply: str) -> list[Finding]:
    """Plain text approves only if its last line says so, and nothing before takes that back."""
    plain = regex.sub(r"[*_`#✅]", "", reply).lower()
    lines = [" ".join(line.split()) for line in plain.splitlines() if line.strip()]
    if not lines or not _APPROVAL.fullmatch(lines[-1]) or _REFUSAL.search(plain):
        return _refusal(reply)
    if len(lines) > 1 and _PROMISE.search(lines[-2]) and not _LABEL.fullmatch(lines[-2]):
        return _refusal(reply)
    return []


def _from_json(fields: dict[str, Any]) -> list[Finding] | None:
    """The issues decide. `is_satisfactory` counts only where it refuses and names none."""
    satisfied = str(fields["is_satisfactory"]).lower()
    entries = fields.get("issues") or []
    if satisfied not in ("true", "false") or not isinstance(entries, list):
        return None
    issues = [_read_issue(entry) for entry in entries]
    if satisfied == "false" and not issues:
        return _refusal(str(fields.get("overall_verdict") or "The critic is not satisfied."))
    return issues


def _read_issue(entry: object) -> Finding:
    fields = entry if isinstance(entry, dict) else {"description": entry}
    criterion = str(fields.get("criterion") or "overall")
    description = str(fields.get("description") or fields)
    found = issue(criterion, description, _read_severity(str(fields.get("severity"))))
    if quotation := fields.get("quotation"):
        found["quotation"] = str(quotation)
    return found


def _read_severity(word: str) -> Severity:
    word = word.strip().lower()
    if word in _CRITICAL:
        return "critical"
    return "minor" if word in _MINOR else "moderate"
