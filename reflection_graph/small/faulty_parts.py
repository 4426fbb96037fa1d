"""Which sentences, headings and table cells of the best draft are at fault."""

from bisect import bisect_right

from reflection_graph import policy
from reflection_graph.documents.markup import Document, Span
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.findings import Finding, problem_name, span_of
from reflection_graph.situation import Situation
from reflection_graph.small.faults import is_untrue, placed_faults
from reflection_graph.state import FaultyPart
from reflection_graph.verdict import Verdict

_CODE_LINE = lazy_pattern(r"\S(?:[^\n]*\S)?")


def find_faulty_parts(situation: Situation) -> list[FaultyPart]:
    """The sentences, headings and table cells of the best draft that hold a fault, in their order."""
    faults = _local_faults(situation)
    if not faults:
        return []
    document = situation.parse(situation.best["draft"])
    can_go = _rewritable_spans(document, faults, fixes_one_file=situation.fixes_one_file)
    spans = sorted(can_go)
    faults_by_span: dict[Span, list[Finding]] = {}
    for fault in faults:
        start, end = span_of(fault)
        index = bisect_right(spans, start, key=lambda span: span[1])
        while index < len(spans) and spans[index][0] < max(end, start + 1):
            faults_by_span.setdefault(spans[index], []).append(fault)
            index += 1
    tried = _problems_mended_before(situation)
    # Only a refused claim may be dropped; from a user's draft, only if there are sources.
    has_authority = bool(situation.sources) or not situation.original
    parts = []
    for span, its_faults in sorted(faults_by_span.items()):
        may_drop = can_go[span] and has_authority and any(map(is_untrue, its_faults))
        drop = may_drop and _is_hopeless(its_faults, tried)
        parts.append(FaultyPart(span=list(span), faults=its_faults, may_drop=may_drop, drop=drop))
    return parts


def _local_faults(situation: Situation) -> list[Finding]:
    """The best draft's placed faults. A criterion that failed before is one of the whole text."""
    recurring: set[str] = set()
    for round_ in situation.rounds:
        if round_ is not situation.best:
            recurring |= Verdict.of(round_).problems.keys()
    recurring -= {check.name for check in situation.checks}
    faults = placed_faults(situation.best)
    return [fault for fault in faults if is_untrue(fault) or problem_name(fault) not in recurring]


def _rewritable_spans(
    document: Document, faults: list[Finding], *, fixes_one_file: bool
) -> dict[Span, bool]:
    """All the parts that can be written again, each with whether it could also be dropped.

    A refused row of a table is one part. The lines of code blocks are parts only in a model's draft.
    """
    refused = {span_of(fault) for fault in faults if is_untrue(fault)}
    spans: dict[Span, bool] = {}
    for sentence in document.sentences:
        block = sentence.block
        if not block.editable or document.is_switched_off(sentence.span):
            continue
        if block.row in refused:
            spans[block.row] = spans.get(block.row, False) or bool(block.column_title)
        else:
            is_whole_block = sentence.span == (block.start, block.end)
            spans[sentence.span] = sentence.stands_alone and not (block.pinned and is_whole_block)
    for block in document.blocks:
        if block.kind == "metadata" and block.pieces[-1].kind == "text":
            spans[block.pieces[-1].start, block.end] = False
        elif block.kind == "code" and not fixes_one_file:
            lines = _CODE_LINE.finditer(document.source, block.start, block.end)
            spans |= dict.fromkeys((line.span() for line in lines), True)
    return spans


def _problems_mended_before(situation: Situation) -> set[str]:
    """The names of the problems that had a place in earlier rounds, if the last round was a mend."""
    *earlier, last = policy.since_last_review(situation.rounds)
    if last["action"] != "mend":
        return set()
    return {problem_name(fault) for round_ in earlier for fault in placed_faults(round_)}


def _is_hopeless(faults: list[Finding], tried: set[str]) -> bool:
    """Whether a claim has no evidence to correct it from, or its correction has failed already."""
    for fault in faults:
        if is_untrue(fault) and (problem_name(fault) in tried or not fault["evidence"]):
            return True
    return False
