"""Citations such as [1], and the check, with no model, that they hold."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import regex

from reflection_graph import text
from reflection_graph.checks.base import Check, CheckInput, CheckResult, verdict
from reflection_graph.kinds.markdown import in_code
from reflection_graph.prompts import quoted
from reflection_graph.state import Citable
from reflection_graph.text import values

OWN_COUNT = 10  # up to here, a number in words may be the writer's count: "two options"
_CITATION = regex.compile(r"\[(\d{1,6}(?:\s*[,;–-]\s*\d{1,6})*)\]")
_NO_ANSWER = regex.compile(r"\bsources? (?:do(?:es)? not|don['’]t|doesn['’]t)\b", regex.I)
_GOES_ON = regex.compile(
    r"[;:—]|, (?:and|which) (?:you|it|we|they|the|is)\b|\b(?:but|however|although|though|while|yet|so"
    r"|usually|typically|generally|probably|likely|because)\b",
    regex.I,
)


def numbered(sources: list[Citable]) -> str:
    # Quoted one by one, so that a longer list begins as the shorter one did and stays cached.
    return "\n".join(
        f"[{s['id']}] " + quoted("source", f"{s['title']}: {s['text']}") for s in sources
    )


def _without_indexes(draft: str) -> str:
    """In code, brackets are no citation and quotation marks no quotation."""
    return in_code(draft, lambda code: regex.sub(rf"{_CITATION.pattern}|[\"']", " ", code))


def cited_in(draft: str) -> set[int]:
    found: set[int] = set()
    for group in _CITATION.findall(_without_indexes(draft)):
        for first, last in regex.findall(r"(\d+)(?:\s*[–-]\s*(\d+))?", group):
            found |= {int(first), *range(int(first), min(int(last or 0), int(first) + 50) + 1)}
    return found


def mark_cited(sources: list[Citable], draft: str) -> list[Citable]:
    used = cited_in(draft)
    return [{**source, "cited": source["id"] in used} for source in sources]


def _sentences(paragraph: str) -> list[str]:
    """Sentences, but with each quotation whole."""
    spans = [found.span() for found in values.quotations(paragraph)]
    cuts, place = [0], 0
    for sentence in text.sentences(paragraph):
        place = paragraph.index(sentence, place) + len(sentence)
        if not any(start < place < end for start, end in spans):
            cuts.append(place)
    return [paragraph[start:end] for start, end in pairwise([0, *cuts[1:-1], None])]


def _claims(draft: str) -> list[tuple[str, set[int]]]:
    """Each sentence with the sources behind it: its own, else the nearest in its paragraph."""
    claims: list[tuple[str, set[int]]] = []
    draft = regex.sub(r"(?m)^[ \t]*\d+[.)] ", "- ", _without_indexes(draft))
    draft = regex.sub(rf"([.!?。][\"”]?)((?: *{_CITATION.pattern})+)", r"\2\1", draft)
    for parts in map(_sentences, text.paragraphs(draft)):
        cites = [cited_in(part) for part in parts]
        for place, part in enumerate(parts):
            near = next(filter(None, [*cites[place:], *reversed(cites[:place])]), set[int]())
            claims.append((_CITATION.sub("", part), near))
    return claims


def _only_declines(draft: str) -> bool:
    """Whether it says that the sources hold no answer, and offers none of its own."""
    said = [sentence for sentence in text.sentences(draft) if len(text.words(sentence)) > 2]
    return bool(said) and all(_NO_ANSWER.search(x) and not _GOES_ON.search(x) for x in said)


@lru_cache(maxsize=64)
def _values_in(passage: str) -> set[object]:
    found = values.numbers(passage, values.is_english(passage))
    return {reading for number in found for reading in number.readings}


def _faults(subject: CheckInput, sources: dict[int, str], unanswered: bool) -> Iterator[str]:
    used = cited_in(subject.draft)
    yield from (f"[{n}] is not one of the sources." for n in sorted(used - sources.keys()))
    if not used and not _only_declines(subject.draft):
        hint = "If they do not hold the answer, reply: The sources do not answer this."
        how = "Put the number of its source, like [1], after each statement."
        yield f"No source is cited. {how} {hint if unanswered else ''}".strip()
    english = values.is_english(subject.draft)
    for claim, cites in _claims(subject.draft) if used or _NO_ANSWER.search(subject.draft) else []:
        held = [sources.get(n, "") for n in sorted(cites)]
        if _NO_ANSWER.search(claim):  # it may name what is lacking in the question's own words
            held.append(subject.task)
        where = "".join(f"[{n}]" for n in sorted(cites)) or "any source that it cites"
        for found in values.quotations(claim):
            if not values.is_quoted_from(found["q"], " ".join(held)):
                yield f'The quotation "{text.clip(found["q"], 80)}" is not in {where}.'
        for written, readings, in_words in dict.fromkeys(values.numbers(claim, english)):
            # Number words are read in English alone.
            is_own = readings <= set(range(-OWN_COUNT, OWN_COUNT + 1))
            if in_words and (is_own or not all(map(values.is_english, held))):
                continue
            if not any(readings & _values_in(passage) for passage in held):
                others = [n for n, source in sources.items() if readings & _values_in(source)]
                advice = f"It is in [{others[0]}]." if others else "Remove it."
                yield f"The number {written} is not in {where}. {advice}"


def citation_check(sources: list[Citable], unanswered: bool) -> Check:
    by_id = {source["id"]: f"{source['title']} {source['text']}" for source in sources}

    def run(subject: CheckInput) -> CheckResult:
        faults = list(_faults(subject, by_id, unanswered))
        return verdict(not faults, " ".join(faults[:8]), len(faults) / (len(faults) + 1))

    return Check(
        "citations", run, "Cite the source of each statement by its number, like [1].", plain=True
    )
