"""From a model's reply to a draft: drop the talk around it, and notice what is left out."""

import regex

from reflection_graph.kinds.replies import Known
from reflection_graph.text import folded

_REVISED = r"(?:revised|updated|improved|corrected|rewritten|edited|shortened|fixed)"
_PREAMBLE = regex.compile(
    r"\A[*#\s]*+(?:(?:sure|certainly|of course|okay)[,.!] *here(?:['’]s| is)[^\n]{0,160}"
    rf"|(?:[^\n]{{0,80}}[,.!] )?(?:here(?:['’]s| is)|below is) (?:the|an?|my|your) (?:\w+,? ){{0,2}}"
    rf"(?:{_REVISED}|version|draft|revision)\b[^\n:]{{0,160}}"
    rf"|{_REVISED} (?:version|draft|text|answer|response)\**):\**\s++(?:-{{3,}}\s++)?",
    regex.I,
)
_CHANGES = regex.compile(
    r"\n(?:-{3,}\n+)?[*# ]*+(?P<head>(?:(?:key|main|summary of|list of) )?(?:changes|edits|revisions)"
    r"(?: (?:I )?made)?|what (?:I )?changed|I (?:have )?made the following (?:changes|edits))"
    r"[*: ]*+\n(?:\s*+(?:[-*•]|\d+[.)]) [^\n]*+)++\s*+\Z",
    regex.I,
)
_ASKS_FOR_CHANGES = regex.compile(
    r"\b(?:changes|changed|changelog|edits|revisions|release notes)\b", regex.I
)
_OUR_TAGS = regex.compile(r"</?(?:source|document|original)-[0-9a-f]{4,64}> ?")
_SAME = r"(?:unchanged|as before|(?:remains?|stays?|is) the same|same as (?:before|above)|omitted)"
_REST = r"(?:rest|remainder|remaining|previous|existing|other|everything else)"
_ELISION = regex.compile(
    rf"[(\[] *(?:\.\.\.|…)? *(?:(?:the )?{_REST}\b[^()\[\]\n]{{0,60}})?{_SAME}[ .…]*[)\]]"
    rf"|(?:#|//|--|/\*) *(?:\.\.\.|…)[^\n]{{0,60}}(?:{_SAME}|\b{_REST} (?:of|code)\b)"
    rf"|(?:#|//|--|/\*) *(?:the )?{_REST}\b[^\n]{{0,40}}{_SAME}"
    rf"|^ *(?:\.\.\.|…)[^\n]{{0,60}}{_SAME}|[(\[] *(?:\.\.\.|…)? *(?:the )?rest of the "
    r"(?:text|code|draft|essay|email|document|answer)[^()\[\]\n]{0,30}[)\]]",
    regex.I | regex.M,
)


def to_draft(reply: str, known: Known) -> str:
    """The answer alone. What the user or the earlier draft mentions is never removed."""
    draft, said = _OUR_TAGS.sub("", reply).strip(), folded(f"{known.asked}\n{known.earlier}")
    preamble = _PREAMBLE.match(draft)
    if preamble and folded(preamble[0].strip(" \n*#:-")) not in said:
        draft = draft[preamble.end() :]
    if known.earlier and not _ASKS_FOR_CHANGES.search(known.asked):
        changes = _CHANGES.search(draft, max(0, len(draft) - 5000))
        if changes and folded(changes["head"]) not in said:
            draft = draft[: changes.start()]
    return draft.strip()


def elision(draft: str, known: str) -> str | None:
    """The words with which a revision stands in for content, if `known` lacks them."""
    return next((found[0] for found in _ELISION.finditer(draft) if found[0] not in known), None)
