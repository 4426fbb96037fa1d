"""Read citations such as [1], and check without a model that the sources bear them out."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import regex

from reflection_graph.checks.base import Check, CheckInput, CheckResult, fault_distance, verdict
from reflection_graph.documents import markup, text
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.text import values
from reflection_graph.prompts import quoted
from reflection_graph.state import Citable

# Up to this, a number in words may be the writer's own count, as in "there are two options".
MAX_WRITERS_COUNT = 10
MAX_RANGE_WIDTH = 50  # A range such as [1-9999] is read only this far beyond its start.
MIN_STATEMENT_WORDS = 3  # A shorter sentence, such as "Sorry.", states nothing.
MAX_FAULTS_SHOWN = 8
MAX_QUOTATION_CHARS = 80

# This matches "[1]", "[1, 3]" and "[2-4]", and captures what is between the brackets.
_CITATION = lazy_pattern(r"\[(\d{1,6}(?:\s*[,;–-]\s*\d{1,6})*)\]")
# Within a citation, this matches "1" or "2-4".
_ID_OR_RANGE = lazy_pattern(r"(\d+)(?:\s*[–-]\s*(\d+))?")
_CITATION_OR_QUOTATION_MARK = lazy_pattern(rf"{_CITATION.pattern}|[\"']")
# This matches the ". [1][2]" of "It boils. [1][2]".
_CITATIONS_AFTER_STOP = lazy_pattern(
    rf"(?P<stop>[.!?。][\"”]?)(?P<citations>(?: *{_CITATION.pattern})+)"
)
# This matches the "1. " or "1) " that starts an item of a list.
_LIST_NUMBER = lazy_pattern(r"(?m)^[ \t]*\d+[.)] ")
# This matches "sources do not" or "source doesn't".
_NO_ANSWER = lazy_pattern(r"\bsources? (?:do(?:es)? not|don['’]t|doesn['’]t)\b", regex.I)
# This matches a sign that a sentence says more, as in "The sources do not say, but it is likely".
_FURTHER_CLAUSE = lazy_pattern(
    r"[;:—]|, (?:and|which) (?:you|it|we|they|the|is)\b|\b(?:but|however|although|though|while|yet|so"
    r"|usually|typically|generally|probably|likely|because)\b",
    regex.I,
)


class _CitedSentence(NamedTuple):
    """A sentence without its citations, and the ids of the sources that must bear it out."""

    text: str
    source_ids: list[int]


def format_sources(sources: list[Citable]) -> str:
    """Format the sources for a prompt, each after the number by which it is cited."""
    # Each is quoted separately, so that a longer list begins as the shorter one did and the
    # provider's prompt cache still applies.
    entries = []
    for source in sources:
        content = quoted("source", f"{source['title']}: {source['text']}")
        entries.append(f"[{source['id']}] {content}")
    return "\n".join(entries)


def mark_cited(sources: list[Citable], draft: str) -> list[Citable]:
    """Return copies of the sources whose `cited` says whether the draft cites them."""
    cited_ids = _find_cited_ids(draft)
    return [{**source, "cited": source["id"] in cited_ids} for source in sources]


def citation_check(sources: list[Citable], unanswered: bool) -> Check:
    """Build a check that the draft cites its sources, and that they hold its numbers and quotations.

    With `unanswered`, a draft that cites nothing is also told how to say that there is no answer.
    """
    source_texts = {source["id"]: f"{source['title']} {source['text']}" for source in sources}

    def run(subject: CheckInput) -> CheckResult:
        faults = list(_find_faults(subject, source_texts, unanswered=unanswered))
        feedback = " ".join(faults[:MAX_FAULTS_SHOWN])
        return verdict(not faults, feedback, fault_distance(len(faults)))

    demand = "Cite the source of each statement by its number, like [1]."
    return Check("citations", run, demand, needs_only_draft=True)


def _find_faults(
    subject: CheckInput, source_texts: dict[int, str], *, unanswered: bool
) -> Iterator[str]:
    """Yield feedback on each citation that is unknown, missing or not borne out by its source."""
    draft = subject.draft
    cited_ids = _find_cited_ids(draft)
    for unknown_id in sorted(cited_ids - source_texts.keys()):
        yield f"[{unknown_id}] is not one of the sources."

    if not cited_ids and not only_declines(draft):
        fault = "No source is cited. Put the number of its source, like [1], after each statement."
        if unanswered:
            fault += " If they do not hold the answer, reply: The sources do not answer this."
        yield fault
    if not cited_ids and not _NO_ANSWER.search(draft):
        return

    english = values.is_english(draft)
    for sentence in _find_cited_sentences(draft):
        evidence = [source_texts.get(source_id, "") for source_id in sentence.source_ids]
        # A sentence that says what the sources lack may do so in the question's own words.
        if _NO_ANSWER.search(sentence.text):
            evidence.append(subject.task)
        yield from _find_quotation_faults(sentence, evidence)
        yield from _find_number_faults(sentence, evidence, source_texts, english=english)


def _find_quotation_faults(sentence: _CitedSentence, evidence: list[str]) -> Iterator[str]:
    """Yield feedback on each quotation of the sentence that the evidence does not hold."""
    for quotation in values.find_quotations(sentence.text):
        if not _quotable(tuple(evidence)).has_quotation(quotation.text):
            excerpt = text.clip(quotation.text, MAX_QUOTATION_CHARS)
            yield f'The quotation "{excerpt}" is not in {_name_sources(sentence)}.'


@lru_cache(maxsize=64)
def _quotable(evidence: tuple[str, ...]) -> values.QuotableText:
    """Return the evidence as one text, which all the sentences that cite it share."""
    return values.QuotableText(" ".join(evidence))


def _find_number_faults(
    sentence: _CitedSentence, evidence: list[str], source_texts: dict[int, str], *, english: bool
) -> Iterator[str]:
    """Yield feedback on each number of the sentence that the evidence does not hold.

    If another source holds the number, the feedback names that source.
    """
    distinct_numbers = dict.fromkeys(values.find_numbers(sentence.text, english=english))
    for number in distinct_numbers:
        if not _can_be_checked(number, evidence):
            continue
        if any(_holds_number(passage, number) for passage in evidence):
            continue
        other_ids = [
            source_id
            for source_id, source_text in source_texts.items()
            if _holds_number(source_text, number)
        ]
        advice = f"It is in [{other_ids[0]}]." if other_ids else "Remove it."
        yield f"The number {number.written} is not in {_name_sources(sentence)}. {advice}"


def _can_be_checked(number: values.Number, evidence: list[str]) -> bool:
    """Return whether the number would be a fault if it were not found in the evidence."""
    if not number.in_words:
        return True
    writers_counts = set(range(-MAX_WRITERS_COUNT, MAX_WRITERS_COUNT + 1))
    if number.readings <= writers_counts:
        return False
    # Numbers in words are recognised only in English, so other evidence may hold one unseen.
    return all(values.is_english(passage) for passage in evidence)


def _holds_number(passage: str, number: values.Number) -> bool:
    return not number.readings.isdisjoint(_find_readings(passage))


@lru_cache(maxsize=64)
def _find_readings(passage: str) -> set[values.Reading]:
    """Return every reading of every number in the passage."""
    readings: set[values.Reading] = set()
    for number in values.find_numbers(passage, english=values.is_english(passage)):
        readings |= number.readings
    return readings


def _name_sources(sentence: _CitedSentence) -> str:
    citations = "".join(f"[{source_id}]" for source_id in sentence.source_ids)
    return citations or "any source that it cites"


def only_declines(draft: str) -> bool:
    """Return whether the draft says that the sources hold no answer, and offers none of its own."""
    statements = [
        sentence
        for sentence in text.sentences(draft)
        if len(text.words(sentence)) >= MIN_STATEMENT_WORDS
    ]
    if not statements:
        return False
    return all(
        _NO_ANSWER.search(statement) and not _FURTHER_CLAUSE.search(statement)
        for statement in statements
    )


def _mask_code(draft: str) -> str:
    """Blank out what only looks like a citation or a quotation because it is code, as in `a[1]`."""
    return markup.parse(draft).with_code_changed(
        lambda code: _CITATION_OR_QUOTATION_MARK.sub(" ", code)
    )


def _find_cited_ids(draft: str) -> set[int]:
    cited_ids: set[int] = set()
    for citation in _CITATION.findall(_mask_code(draft)):
        for first, last in _ID_OR_RANGE.findall(citation):
            first_id = int(first)
            cited_ids.add(first_id)
            if last:
                last_id = min(int(last), first_id + MAX_RANGE_WIDTH)
                cited_ids.update(range(first_id, last_id + 1))
    return cited_ids


def _find_cited_sentences(draft: str) -> Iterator[_CitedSentence]:
    """Yield each sentence of the draft with the sources that it relies on."""
    draft = _mask_code(draft)
    # The number of a list item must not be taken for a number that needs a source.
    draft = _LIST_NUMBER.sub("- ", draft)
    # Citations after a full stop are moved before it, so that they stay with their sentence.
    draft = _CITATIONS_AFTER_STOP.sub(r"\g<citations>\g<stop>", draft)
    for paragraph in text.paragraphs(draft):
        sentences = _split_outside_quotations(paragraph)
        ids_by_sentence = [_find_cited_ids(sentence) for sentence in sentences]
        for index, sentence in enumerate(sentences):
            source_ids = _find_nearest_ids(ids_by_sentence, index)
            yield _CitedSentence(_CITATION.sub("", sentence), sorted(source_ids))


def _find_nearest_ids(ids_by_sentence: list[set[int]], index: int) -> set[int]:
    """Return the ids that sentence `index` cites, or else the next ones cited, or else the last."""
    from_here_on = ids_by_sentence[index:]
    earlier = ids_by_sentence[:index]
    for source_ids in [*from_here_on, *reversed(earlier)]:
        if source_ids:
            return source_ids
    return set()


def _split_outside_quotations(paragraph: str) -> list[str]:
    """Split a paragraph into sentences, but keep a quotation of several sentences in one piece."""
    quotations = list(values.find_quotations(paragraph))
    ends = []
    end = 0
    for sentence in text.sentences(paragraph):
        end = paragraph.index(sentence, end) + len(sentence)
        is_inside_quotation = any(quotation.start < end < quotation.end for quotation in quotations)
        if not is_inside_quotation:
            ends.append(end)
    # The last piece runs to the end of the paragraph, so it takes in whatever follows it.
    boundaries = [0, *ends[:-1], len(paragraph)]
    return [paragraph[start:end] for start, end in pairwise(boundaries)]
