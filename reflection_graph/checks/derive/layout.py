"""Find demands on the layout of the answer, whose details may be spread over several sentences."""

from collections.abc import Iterator

from reflection_graph.checks.derive.amounts import AMOUNT, parse_limits
from reflection_graph.checks.derive.demands import Demand
from reflection_graph.checks.derive.english import (
    MASK,
    NUMBER,
    ORDINAL,
    QUOTATION,
    compile_pattern,
    mask_quotations,
    parse_number,
)
from reflection_graph.documents.patterns import lazy_pattern

MAX_SECTION_LABELS = 10

# Matches "wrap your entire response in double quotation marks".
_WRAP_IN_QUOTES = compile_pattern(
    r"\b(?:wrap|put|enclose|surround) (?:your|the) (?:entire |whole )?(?:response|answer|reply|output)"
    r" \w+ double quot\w+(?: marks)?|\bput double quot\w+(?: marks)? around your \w+"
    r"|\b(?:your|the) (?:entire|whole) \w+ (?:\w+ ){1,4}double quot\w+(?: marks)?"
)
# Matches "title in double angular brackets" and "title such as <<My poem>>".
_TITLE = compile_pattern(r"\btitle\b[^.]{0,60}?(?:double angular brackets|<<[^<>\n]{1,60}>>)")
# Matches "postscript starting with P.S." and "add a P.P.S".
_POSTSCRIPT = compile_pattern(
    r"(?:\bpost ?script\b[^.]{0,60}?|\b(?:add|with|include) an? )(?P<marker>P\.(?:P\.)?S\b\.?)"
)
# Matches "highlight at least 2 sections" and "3 italic sections".
_HIGHLIGHTS = compile_pattern(
    rf"\b(?:highlight|italici[sz]e) {AMOUNT} (?:\w+ ){{0,2}}(?:section|part|phrase|word|keyword)s?"
    rf"|{AMOUNT} (?:(?:highlighted|italic) (?:text )?sections?|sections? (?:\w+ ){{0,2}}highlighted)"
)
_MENTIONS_MARKDOWN = compile_pattern(r"\*|markdown")
# Matches "separated by ***".
_DIVIDER = compile_pattern(
    r"\b(?:are )?(?:separat|divid)\w+[^.]{0,80}?(?P<divider>\*{6}|\*{3})(?!\*)"
)
# Matches an exact number of sections: "3 paragraphs", "two different answers".
_SECTION_COUNT = compile_pattern(
    rf"(?<!(?:least|than|most) )\b(?P<number>{NUMBER})[- ](?:different )?"
    r"(?:paragraph|section|part|stanza|step|response|answer|version|poem|joke)"
)
# Matches "mark each with Section X", in which X stands for the section's number.
_SECTION_LABEL = lazy_pattern(
    r"\b(?:[Mm]ark|start|begin|label)[^.]{0,60}?\b(?P<label>\p{Lu}\p{L}+) X\b"
)
# Matches "paragraph 2 must start with the word Later".
_PARAGRAPH_START = compile_pattern(
    rf"(?:paragraph (?P<number>[1-9])|(?P<number>{ORDINAL}) paragraph) (?:must|should) "
    rf"(?:start|begin) with (?:the )?(?:word )?(?:{QUOTATION}|(?<=word )(?P<phrase>\w+))"
)
# Matches "repeat the entire request".
_REPEAT_THE_REQUEST = compile_pattern(
    r"(?<!not |n't )\brepeat (?:the|this) (?:\w+ ){0,2}(?:request|prompt|question|sentence|line)\b"
)
_WORD_FOR_WORD = compile_pattern(r"word (?:for|by) word|without (?:any )?change|exact|verbatim")


def find_layout_demands(sentence: str, instruction: str, task: str) -> list[Demand]:
    """Return the sentence's demands on layout, apart from those that stand inside a quotation.

    The instruction and the task supply the details that the sentence leaves out.
    """
    demands = [
        *_find_quotes_title_and_postscript(sentence),
        *_find_highlights(sentence, instruction),
        *_find_sections(sentence, instruction),
        *_find_paragraph_start(sentence),
        *_find_repeated_request(sentence, instruction, task),
    ]
    masked_sentence = mask_quotations(sentence)
    return [demand for demand in demands if masked_sentence[demand.start] != MASK]


def _find_quotes_title_and_postscript(sentence: str) -> Iterator[Demand]:
    if match := _WRAP_IN_QUOTES.search(sentence):
        yield Demand.from_spec("quoted", "layout", match)
    if match := _TITLE.search(sentence):
        yield Demand.from_spec("regex=<<[^<>\\n]+>>", "layout", match)
    if match := _POSTSCRIPT.search(sentence):
        yield Demand.from_spec(f"include={match['marker']}", "layout", match)


def _find_highlights(sentence: str, instruction: str) -> Iterator[Demand]:
    match = _HIGHLIGHTS.search(sentence)
    # Without a mention of Markdown, to "highlight" a part may only mean to stress it.
    if match and _MENTIONS_MARKDOWN.search(instruction):
        for limit in parse_limits(match, "highlights", default_bound="min"):
            yield Demand.from_limit(limit, "layout", match)


def _find_sections(sentence: str, instruction: str) -> Iterator[Demand]:
    """Yield the demands for a divider between sections, and for a numbered label on each."""
    divider_match = _DIVIDER.search(sentence)
    label_match = _SECTION_LABEL.search(sentence)
    if not divider_match and not label_match:
        return
    count_match = _SECTION_COUNT.search(instruction)
    if not count_match:
        return

    section_count = parse_number(count_match["number"])
    if divider_match:
        spec = f"parts={section_count}:{divider_match['divider']}"
        yield Demand.from_spec(spec, "layout", divider_match)
    if label_match:
        label_count = min(section_count, MAX_SECTION_LABELS)
        for number in range(1, label_count + 1):
            spec = f"include={label_match['label']} {number}"
            yield Demand.from_spec(spec, "layout", label_match)


def _find_paragraph_start(sentence: str) -> Iterator[Demand]:
    if match := _PARAGRAPH_START.search(sentence):
        number = parse_number(match["number"])
        phrase = match["phrase"].strip(".,")
        yield Demand.from_spec(f"paragraph-start={number}:{phrase}", "layout", match)


def _find_repeated_request(sentence: str, instruction: str, task: str) -> Iterator[Demand]:
    """Yield the demand that the answer start by repeating the request word for word.

    The text to repeat is the lines before the demand, or else the paragraphs after it.
    """
    match = _REPEAT_THE_REQUEST.search(sentence)
    if not match or not _WORD_FOR_WORD.search(instruction):
        return
    before, _, after = task.partition(match[0])
    earlier_lines, _, _ = before.rpartition("\n")
    _, _, later_paragraphs = after.partition("\n\n")
    text_to_repeat = earlier_lines.strip() or later_paragraphs.strip()
    if text_to_repeat:
        yield Demand.from_spec(f"start={text_to_repeat}", "layout", match)
