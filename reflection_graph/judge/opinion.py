"""Read a critic's reply. Anything doubtful is unreadable, and unreadable never approves."""

import regex

from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.findings import Finding, issue
from reflection_graph.judge import forms

# "approve", "approved." or "final verdict: approve".
_APPROVAL = lazy_pattern(r"(?:(?:final |overall )?(?:verdict|decision) ?[:-] ?)?approved?[.!]?")
_REFUSAL = lazy_pattern(
    r"\b(?:not|cannot|can['’]t|never) (?:\w+ )?approve|disapprove|verdict: (?:reject|revise)"
)
_CONDITION = r"\b(?:then|once|if|after|when|until|unless|provided|before|otherwise|pending)\b"
# "Once the dates are fixed, I will say" makes the next line a promise, not a verdict.
_PROMISE = lazy_pattern(
    r"(?:[:,…—-]|\.\.\.|\b(?:not|never|cannot|say|write|to|will|would|can|could|be|i|and))\Z"
    rf"|{_CONDITION}[^.!?]*+\Z"
    rf"|\A(?=.*{_CONDITION}).*\b(?:i|we)(?: would| will| can| could|['’]d|['’]ll) (?:\w+ )?(?:say|approve)"
)
# "verdict:" on a line of its own, or a rule.
_LABEL = lazy_pattern(r"(?:\w+ )?(?:verdict|decision):|-{3,}")
_LOOKS_LIKE_JSON = lazy_pattern(r"\A\s*(?:```\w*\s*)?(?:\{|\[\s*[\]{]|null\s*\Z)|is_satisfactory")
_VERDICT_KEY = lazy_pattern(r"(?<!\\)\"is_satisfactory\"")


def approves(issues: list[Finding] | None) -> bool:
    """Whether a reply was read, and its issues are minor at most."""
    return issues is not None and all(found["status"] == "note" for found in issues)


def read_verdict(reply: str) -> list[Finding] | None:
    """The issues of a verdict in JSON or in plain text, or None if there is none to be read."""
    opinions = forms.find(forms.Opinion, reply, "is_satisfactory")
    if not opinions:
        is_broken_json = bool(_LOOKS_LIKE_JSON.search(reply))
        has_words = bool(regex.search(r"\w", reply))
        return _from_text(reply) if has_words and not is_broken_json else None
    verdicts = [_issues_of(opinion) for opinion in opinions if opinion]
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


def _issues_of(opinion: forms.Opinion) -> list[Finding]:
    """The issues decide. `is_satisfactory` counts only where it refuses and names none."""
    if not opinion.is_satisfactory and not opinion.issues:
        return _refusal(opinion.overall_verdict or "The critic is not satisfied.")
    findings = []
    for entry in opinion.issues:
        findings.append(issue(entry.criterion or "quality", entry.description, entry.severity))
        if entry.quotation:
            findings[-1]["quotation"] = entry.quotation
    return findings
