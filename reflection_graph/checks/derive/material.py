"""Tell the user's own instruction from the material that is pasted into the task."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import regex

from reflection_graph.checks.derive.demands import demands
from reflection_graph.checks.derive.english import (
    POLITE,
    REQUEST,
    TEXT_NOUN,
    any_of,
    masked,
    pattern,
)

READ_CHARS = 4000  # demands stand at the start or the end of a long task
LONGEST_SENTENCE = 800
_GAP = "\ufffc"  # stands for material whose end is marked
_FENCED = regex.compile(r"(?s)(```|~~~|\"\"\"|''').*?(?:\1|\Z)")
_ENCLOSED = regex.compile(
    r"(?m)(?s:<(\w{1,30})>.*?</\1>)|(?s:^---+\n.*?\n---+$)|(?:^>.*\n?)+"
    r'|(?<!\S)"(?=[^"]{200}|[^"\n]*\n)[^"]+"(?!\w)|“(?=[^“”]{200}|[^“”\n]*\n)[^“”]+”'
)
_SENTENCE_END = regex.compile(
    r"""(?<=[.!?]["”)]?)(?<!\b(?:i\.e|e\.g|etc|vs|[Mm]ax|[Mm]in|approx|Mrs?|Ms|Dr|P\.S|^\d)\.)\s+"""
    r"""|(?<=_")\s+(?=\p{Lu})"""
)
_COLON = regex.compile(r"(?<!\([^()]{0,60}):(?=\s|$)|：")
_RULES = any_of(
    "requirements? constraints? rules? guidelines instructions? length format style tone"
)
_RULES_FOLLOW = pattern(  # what stands before a colon that more instructions follow
    rf"^\W*(?:\w+ )?(?:{_RULES}|note|important|task|limit)\W*$"
    rf"|\b(?:with|follow|following(?= these)|meets?|using) (?:these|the following|my) (?:\w+ )?{_RULES}$"
    r"|\b(?:(?:it|response|answer) (?:should|must)|make sure(?: to| it)?)$"
)
_POINTER = pattern(
    r"\b(?:this(?! (?:year|quarter|month|week|morning|\w+day))|these|following|below|attached|pasted|here(?: is| are|['’]s))\b"
    r"|\b(?:wrote|writes|says?|said|reads|sent)$"
)
_LETTERHEAD = pattern(
    r"^(?:(?:from|to|subject):|(?:hi|hello|dear|hey)\b.{0,30}$|\w+(?: \w+){0,2},$|-{3})"
)
_VERBATIM = pattern(any_of("translate proofread grammar typos? spelling correct locali[sz]e"))
_ON_THE_ANSWER = pattern(
    rf"^{POLITE}(?:(?:keep|make|limit) (?:it|the {TEXT_NOUN})\b"
    r"|(?:the|your) (?:summary|translation|rewrite)\b|your (?:entire )?(?:response|answer) (?:should|must))"
)
_OPENER = any_of("""keep use avoid do_not don['’]t no include mention end start limit(?!_is) max maximum under
    at_most in it_(?:should|must) your_(?:entire_)?(?:response|answer|reply) word_limit""")
_DIRECTION = pattern(
    rf"^{POLITE}(?:{_OPENER}|{_RULES}:)|^[\d-]+ (?:words|characters|sentences|bullet)"
)


class Sentence(NamedTuple):
    text: str
    may_be_pasted: bool = False


def _paragraphs(task: str) -> list[str]:
    text = _FENCED.sub(_GAP, task.replace("\r\n", "\n"))
    if len(text) > 2 * READ_CHARS:
        text = f"{text[:READ_CHARS]}…\n\n…{text[-READ_CHARS:]}"
    text = _ENCLOSED.sub(f"{_GAP}\n", text)
    return [part.strip() for part in regex.split(r"\n[ \t]*\n", text) if part.strip()]


def _sentences(line: str) -> list[str]:
    cuts = [0, *(found.end() for found in _SENTENCE_END.finditer(masked(line))), len(line)]
    parts = (line[start:end].strip() for start, end in pairwise(cuts))
    return [part[:LONGEST_SENTENCE] for part in parts if part]


def _lead_in(sentence: str) -> str | None:
    """What stands before the colon at which material begins, if there is one."""
    colons = list(_COLON.finditer(masked(sentence)))
    spans = [range(found.start, found.end) for found in demands(sentence)] if colons else []
    for colon in colons:
        lead, rest = sentence[: colon.start()], sentence[colon.end() :].strip()
        within = any(colon.start() in span for span in spans)
        if not (within or _RULES_FOLLOW.search(lead)):
            return lead if rest != _GAP else None
    return None


def _instructs(sentence: str) -> bool:
    return bool(
        REQUEST.search(sentence) or _DIRECTION.search(sentence) or _ON_THE_ANSWER.search(sentence)
    )


def _afterword(sentences: list[str], lead: str, set_apart: bool) -> Iterator[Sentence]:
    """The directions that follow material whose end is not marked."""
    start = len(sentences)
    while start and _instructs(sentences[start - 1]):
        start -= 1
    if set_apart and start and not _instructs(sentences[0]):
        return
    sure = set_apart or not _POINTER.search(lead)
    for sentence in sentences if set_apart else sentences[start:]:
        if not _VERBATIM.search(lead) or "translation" in sentence:
            sure = sure or bool(_ON_THE_ANSWER.search(sentence))
            yield Sentence(_lead_in(sentence) or sentence, may_be_pasted=not sure)


def _read_line(line: str) -> tuple[list[Sentence], str | None]:
    """The line's own sentences, and the lead-in to material that goes on in the next line."""
    sentences = _sentences(line)
    for place, sentence in enumerate(sentences):
        if (lead := _lead_in(sentence)) is None:
            continue
        own = [*map(Sentence, sentences[:place]), Sentence(lead)]
        pasted, rest = sentence[len(lead) + 1 :].strip(), sentences[place + 1 :]
        if pasted and not masked(pasted).strip('"_.'):  # its quotation marks say where it ends
            return [*own, *map(Sentence, rest)], None
        goes_on = (
            not pasted
            or _POINTER.search(lead)
            or _VERBATIM.search(lead)
            or _LETTERHEAD.search(pasted)
        )
        return [*own, *_afterword(rest, lead, set_apart=False)], lead if goes_on else None
    return [*map(Sentence, sentences)], None


def _lists_directions(lead: str, lines: list[str]) -> bool:
    """As in "Write a job ad:", with "- under 200 words" on the next line."""
    request = REQUEST.search(lead)
    has_input = _POINTER.search(lead) or (request and not request["make"])
    return bool(lines) and not has_input and all(map(_DIRECTION.search, lines))


def _announces(sentence: str) -> bool:
    """Whether material follows, though no colon says so."""
    plain = masked(sentence)
    return bool(_POINTER.search(plain) and (REQUEST.search(plain) or "below" in plain.lower()))


def _follows_its_material(paragraphs: list[str]) -> bool:
    """As when the last paragraph is "Summarise the email above"."""
    first, last = paragraphs[0], paragraphs[-1]
    points_back = _POINTER.search(last) or "above" in last
    return bool(
        points_back
        and REQUEST.search(last)
        and not REQUEST.search(first)
        and not _announces(first)
        and not first.partition("\n")[0].endswith(":")
    )


def own_sentences(task: str) -> list[Sentence]:
    paragraphs = _paragraphs(task)
    if paragraphs and _follows_its_material(paragraphs):
        paragraphs = paragraphs[-1:]
    own: list[Sentence] = []
    lead: str | None = None  # while material lasts, the words that announced it
    has_begun = False  # some of that material has been passed
    for place, paragraph in enumerate(paragraphs, 1):
        lines = [line.strip() for line in paragraph.split("\n") if line.strip()]
        if lead is not None and has_begun and place == len(paragraphs):
            sentences = [sentence for line in lines for sentence in _sentences(line)]
            return [*own, *_afterword(sentences, lead, set_apart=True)]
        for number, line in enumerate(lines, 1):
            if lead is None and own and _LETTERHEAD.search(line):
                lead = own[-1].text
            if lead is None:
                found, lead = _read_line(line)
                own += found
                has_begun = not line.endswith(":")
                if lead is None and found and _announces(found[-1].text) and _VERBATIM.search(line):
                    lead, has_begun = line, False
                elif lead and _lists_directions(lead, lines[number : number + 10]):
                    lead = None
            elif line.startswith(_GAP) and not has_begun:
                lead = None
            else:
                has_begun = True
        if place == 1 and lead is None and _GAP not in paragraph:
            lead, has_begun = next((said for said, _ in own if _announces(said)), None), False
    return own
