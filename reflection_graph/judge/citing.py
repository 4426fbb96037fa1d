"""Which document, and which of its fields, has the evidence of a judgement. An app can then cite it."""

from collections.abc import Sequence
from functools import lru_cache

from reflection_graph.documents.io.sql.passwords import without_password
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.text.fields import Field, fields_of, unescaped
from reflection_graph.documents.text.values import QuotableText
from reflection_graph.findings import Finding
from reflection_graph.judge.evidence import stems
from reflection_graph.situation import Situation

OPENING_WORDS = 8  # of a quotation, by which it is sought if it spans several places
MOST_COMPARED = 50  # fields that hold the same quotation
_LAST_STEP = lazy_pattern(r"(?r)(?:\.[^.\[]*|\[\d+\])\Z")


def quotable_forms(document: str) -> str:
    """A document may be quoted as it is written, or without its escapes."""
    return "\n".join(dict.fromkeys([document, unescaped(document)]))


def cite(findings: Sequence[Finding], situation: Situation) -> list[Finding]:
    """The findings, of which those on claims and needs name the place of their evidence."""
    brief = situation.state["brief"]
    given = brief.get("document_names") or [""] * len(brief["documents"])
    names = [name or f"documents[{number}]" for number, name in enumerate(given)]
    names += [source["file"] for source in situation.state["sources"]]
    documents = tuple(situation.sources)

    def cited(found: Finding) -> Finding:
        has_evidence = found["about"] in ("claim", "need") and found["by"] != "keeps-meaning"
        if not (has_evidence and found["evidence"]) or "document" in found:
            return found
        numbers = _find(found["evidence"], _index(documents))
        if not numbers:
            return found
        name = names[numbers[0]]
        document = documents[numbers[0]]
        found = found.copy()
        if field := _find_field(found, document):
            found["field"] = field.path
            name = _source_of(field, document) or name
        found["document"] = without_password(name)
        return found

    return list(map(cited, findings))


@lru_cache(maxsize=2)
def _index(documents: tuple[str, ...]) -> list[QuotableText]:
    return [QuotableText(quotable_forms(document)) for document in documents]


@lru_cache(maxsize=8)
def _index_fields(document: str) -> list[QuotableText]:
    return [QuotableText(field.line) for field in fields_of(document)]


def _find(quotation: str, texts: list[QuotableText]) -> list[int]:
    quotation = unescaped(quotation)
    first_part = quotation.replace("…", "...").strip(". ").split("...")[0].partition("\n")[0]
    for sought in (quotation, " ".join(first_part.split()[:OPENING_WORDS])):
        if numbers := [number for number, text in enumerate(texts) if text.has_quotation(sought)]:
            return numbers
    return []


def _find_field(found: Finding, document: str) -> Field | None:
    """Of several that hold the quotation, the one whose record has most of the claim's words."""
    fields = fields_of(document)
    numbers = _find(found["evidence"], _index_fields(document))[:MOST_COMPARED]
    wanted = stems(found["text"])

    def fit(number: int) -> tuple[int, int]:
        record = _LAST_STEP.sub("", fields[number].path)
        nearby = fields[max(0, number - MOST_COMPARED) : number + MOST_COMPARED]
        lines = [x.line for x in nearby if _LAST_STEP.sub("", x.path) == record]
        return len(wanted & stems(" ".join(lines))), -len(fields[number].line)

    return fields[max(numbers, key=fit)] if numbers else None


def _source_of(field: Field, document: str) -> str:
    """If the field is the text of one of LangChain's `Document`s."""
    if not field.path.endswith("page_content"):
        return ""
    path = f"{field.path.removesuffix('page_content')}metadata.source"
    lines = (x.line for x in fields_of(document) if x.path == path)
    return next(lines, "").removeprefix("source: ").strip('"')
