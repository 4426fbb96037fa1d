"""Demands on the layout of the answer, whose details may be spread over several sentences."""

from collections.abc import Iterator

import regex

from reflection_graph.checks.derive.demands import AMOUNT, Demand, bounded
from reflection_graph.checks.derive.english import NUMBER, ORDINAL, QUOTE, masked, pattern, value

_QUOTED = pattern(
    r"\b(?:wrap|put|enclose|surround) (?:your|the) (?:entire |whole )?(?:response|answer|reply|output)"
    r" \w+ double quot\w+(?: marks)?|\bput double quot\w+(?: marks)? around your \w+"
    r"|\b(?:your|the) (?:entire|whole) \w+ (?:\w+ ){1,4}double quot\w+(?: marks)?"
)
_TITLE = pattern(r"\btitle\b[^.]{0,60}?(?:double angular brackets|<<[^<>\n]{1,60}>>)")
_POSTSCRIPT = pattern(
    r"(?:\bpost ?script\b[^.]{0,60}?|\b(?:add|with|include) an? )(?P<mark>P\.(?:P\.)?S\b\.?)"
)
_HIGHLIGHTS = pattern(
    rf"\b(?:highlight|italici[sz]e) {AMOUNT} (?:\w+ ){{0,2}}(?:section|part|phrase|word|keyword)s?"
    rf"|{AMOUNT} (?:(?:highlighted|italic) (?:text )?sections?|sections? (?:\w+ ){{0,2}}highlighted)"
)
_MARKDOWN = pattern(r"\*|markdown")
_SEPARATE = pattern(r"\b(?:are )?(?:separat|divid)\w+[^.]{0,80}?(?P<divider>\*{6}|\*{3})(?!\*)")
_PARTS = pattern(
    rf"(?<!(?:least|than|most) )\b(?P<n>{NUMBER})[- ](?:different )?"
    r"(?:paragraph|section|part|stanza|step|response|answer|version|poem|joke)"
)
_NUMBERED = regex.compile(
    r"\b(?:[Mm]ark|start|begin|label)[^.]{0,60}?\b(?P<label>\p{Lu}\p{L}+) X\b"
)
_PARAGRAPH_START = pattern(
    rf"(?:paragraph (?P<n>[1-9])|(?P<n>{ORDINAL}) paragraph) (?:must|should) "
    rf"(?:start|begin) with (?:the )?(?:word )?(?:{QUOTE}|(?<=word )(?P<q>\w+))"
)
_REPEAT = pattern(
    r"(?<!not |n't )\brepeat (?:the|this) (?:\w+ ){0,2}(?:request|prompt|question|sentence|line)\b"
)
_VERBATIM = pattern(r"word (?:for|by) word|without (?:any )?change|exact|verbatim")


def _specs(sentence: str, instruction: str, task: str) -> Iterator[tuple[str, regex.Match[str]]]:
    if found := _QUOTED.search(sentence):
        yield "quoted", found
    if found := _TITLE.search(sentence):
        yield "regex=<<[^<>\\n]+>>", found
    if found := _POSTSCRIPT.search(sentence):
        yield f"include={found['mark']}", found
    if (found := _HIGHLIGHTS.search(sentence)) and _MARKDOWN.search(instruction):
        yield from ((spec, found) for spec in bounded(found, "highlights", "min"))
    if (found := _SEPARATE.search(sentence)) and (parts := _PARTS.search(instruction)):
        yield f"parts={value(parts['n'])}:{found['divider']}", found
    if (found := _NUMBERED.search(sentence)) and (parts := _PARTS.search(instruction)):
        for number in range(min(10, value(parts["n"]))):
            yield f"include={found['label']} {number + 1}", found
    if found := _PARAGRAPH_START.search(sentence):
        yield f"paragraph-start={value(found['n'])}:{found['q'].strip('.,')}", found
    if (found := _REPEAT.search(sentence)) and _VERBATIM.search(instruction):
        before, _, after = task.partition(found[0])
        if request := before.rpartition("\n")[0].strip() or after.partition("\n\n")[2].strip():
            yield f"start={request}", found


def demands(sentence: str, instruction: str, task: str) -> list[Demand]:
    plain = masked(sentence)
    return [
        Demand(spec, "layout", found.start(), found.end())
        for spec, found in _specs(sentence, instruction, task)
        if plain[found.start()] != "_"
    ]
