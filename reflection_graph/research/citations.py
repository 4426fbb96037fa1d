"""Citations such as [1], and the check, with no model, that they hold."""

from decimal import Decimal

import regex

from reflection_graph import text
from reflection_graph.checks.base import Check, CheckResult, Subject, verdict
from reflection_graph.prompts import quoted
from reflection_graph.state import Citable

_CITATION = regex.compile(r"\[(\d{1,6}(?:\s*[,;–-]\s*\d{1,6})*)\]")
_NUMBER = regex.compile(r"(?<![A-Za-z\d])\d+(?:[.,]\d+)*")
_QUOTATION = regex.compile(r'"([^"\n]+)"|[“„]([^“”\n]+)[”“]|«([^»\n]+)»|「([^」\n]+)」')
_NO_ANSWER = regex.compile(r"\bsources? (?:do(?:es)? not|don't|doesn't)\b", regex.I)


def numbered(sources: list[Citable]) -> str:
    # Quoted one by one, so that a longer list begins as the shorter one did and stays cached.
    return "\n".join(
        f"[{s['id']}] " + quoted("source", f"{s['title']}: {s['text']}") for s in sources
    )


def cited_in(draft: str) -> set[int]:
    found: set[int] = set()
    for group in _CITATION.findall(draft):
        for first, last in regex.findall(r"(\d+)(?:\s*[–-]\s*(\d+))?", group):
            found |= {int(first), *range(int(first), min(int(last or 0), int(first) + 50) + 1)}
    return found


def mark_cited(sources: list[Citable], draft: str) -> list[Citable]:
    used = cited_in(draft)
    return [{**source, "cited": source["id"] in used} for source in sources]


def _numbers(passage: str) -> dict[object, str]:
    """Numbers by value, so that 1,200 is 1200 and 4.50 is 4.5."""
    found: dict[object, str] = {}
    for written in _NUMBER.findall(passage):
        plain = regex.sub(r",(?=\d{3}(?!\d))", "", written).replace(",", ".")
        found[Decimal(plain) if plain.count(".") < 2 else plain] = written
    return found


def _letters(passage: str) -> str:
    return f" {' '.join(text.words(text.folded(passage)))} "


def _claims(draft: str) -> list[tuple[str, set[int]]]:
    """Each sentence with the sources behind it: its own, else the nearest in its paragraph."""
    claims: list[tuple[str, set[int]]] = []
    draft = regex.sub(r"(?m)^\s*\d+[.)] ", "- ", draft)
    draft = regex.sub(rf"([.!?。][\"”]?)((?: *{_CITATION.pattern})+)", r"\2\1", draft)
    for paragraph in text.paragraphs(draft):
        parts: list[str] = []
        for sentence in text.sentences(paragraph):
            inside = parts and (
                parts[-1].count('"') % 2 or parts[-1].count("“") > parts[-1].count("”")
            )
            parts.append(f"{parts.pop()} {sentence}" if inside else sentence)
        cites = [cited_in(part) for part in parts]
        for place, part in enumerate(parts):
            near = next(filter(None, [*cites[place:], *reversed(cites[:place])]), set[int]())
            claims.append((_CITATION.sub("", part), near))
    return claims


def _faults(subject: Subject, sources: dict[int, str], unanswered: bool) -> list[str]:
    used = cited_in(subject.draft)
    faults = [f"[{n}] is not one of the sources." for n in sorted(used - sources.keys())]
    declines = bool(_NO_ANSWER.search(text.folded(subject.draft)))
    if not used and not declines:
        hint = "If they do not hold the answer, reply: The sources do not answer this."
        how = "Put the number of its source, like [1], after each statement."
        faults.append(f"No source is cited. {how} {hint if unanswered else ''}".strip())
    for claim, cites in _claims(subject.draft) if used or declines else []:
        held = " ".join(sources.get(n, "") for n in sorted(cites))
        # To say what the sources lack, an answer may name it in the question's own words.
        held += f" {subject.task}" if _NO_ANSWER.search(claim) else ""
        where = "".join(f"[{n}]" for n in sorted(cites)) or "any source that it cites"
        for groups in _QUOTATION.findall(claim):
            parts = regex.split(r"\.\.\.|…", quotation := "".join(groups))
            if not all(_letters(part) in _letters(held) for part in parts if text.words(part)):
                faults.append(f'The quotation "{text.clip(quotation, 80)}" is not in {where}.')
        known = _numbers(held)
        for value, written in _numbers(claim).items():
            if value not in known:
                others = [f"[{n}]" for n, source in sources.items() if value in _numbers(source)]
                advice = f"It is in {others[0]}." if others else "Remove it."
                faults.append(f"The number {written} is not in {where}. {advice}")
    return faults


def citation_check(sources: list[Citable], unanswered: bool) -> Check:
    by_id = {source["id"]: f"{source['title']} {source['text']}" for source in sources}

    def run(subject: Subject) -> CheckResult:
        faults = _faults(subject, by_id, unanswered)
        return verdict(not faults, " ".join(faults[:8]), len(faults) / (len(faults) + 1))

    return Check("citations", run, "Cite the source of each statement by its number, like [1].")
