"""From a model's reply to a draft: drop the talk around it, and notice what is left out."""

import regex
from rapidfuzz import fuzz, process

from reflection_graph.fences import extract_code, extract_query, parse_python
from reflection_graph.state import Kind
from reflection_graph.text import folded, sentences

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
_SIGN_OFF = regex.compile(
    r"\n\n(?:P\.(?:P\.)?S\b.*|[^\n]{1,30}, *\n+[^\n]{1,40}(?:\s+P\.S\b.*)?)\Z", regex.I | regex.S
)
_ABOUT_THE_TASK = regex.compile(
    r"\b(?:meets? (?:your|the|all)(?: \w+)? requirements?|word count|(?:missing|required) words?)\b",
    regex.I,
)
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


def to_draft(reply: str, kind: Kind, asked: str, earlier: str | None) -> str:
    """The answer alone. `asked` is all that the user wrote: what it mentions is never removed."""
    if kind == "code":
        return extract_code(reply.strip("\n")).rstrip()
    if kind == "sql":
        return extract_query(reply.strip())
    draft, known = _OUR_TAGS.sub("", reply).strip(), folded(f"{asked}\n{earlier or ''}")
    preamble = _PREAMBLE.match(draft)
    if preamble and folded(preamble[0].strip(" \n*#:-")) not in known:
        draft = draft[preamble.end() :]
    if earlier is not None and not _ASKS_FOR_CHANGES.search(asked):
        changes = _CHANGES.search(draft, max(0, len(draft) - 5000))
        if changes and folded(changes["head"]) not in known:
            draft = draft[: changes.start()]
    return draft.strip()


def without_tests(code: str, shown: str) -> str:
    """The code without its copies of the tests in `shown`."""
    lines, tree = regex.split(r"\r\n?|\n", code), parse_python(code)
    for node in reversed(tree.body if tree else []):
        name = getattr(node, "name", "")
        if name.startswith("test") and f"def {name}(" in shown:
            first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
            del lines[first - 1 : node.end_lineno]
            code = "\n".join(lines).rstrip()
    return code


def extended(draft: str, addition: str, closing: str = "") -> str:
    """The draft with what is new in `addition`, inside its quotes and before its closing words."""
    wrapped = draft.startswith('"') and draft.endswith('"') and draft.count('"') == 2
    if wrapped:
        draft, addition = draft.strip('"'), addition.strip('"')
    seen = sentences(folded(draft))

    def is_new(sentence: str) -> bool:  # a near copy would only pad the text
        near = process.extractOne(folded(sentence), seen, scorer=fuzz.ratio, score_cutoff=85)
        seen.append(folded(sentence))
        return not near and not _ABOUT_THE_TASK.search(sentence)

    addition = regex.sub(r"\A[^\n]{0,200}:\**\n\n", "", addition)  # "Here is what was missing:"
    lines = [" ".join(filter(is_new, sentences(line))) for line in addition.split("\n")]
    if not (new := regex.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()):
        return f'"{draft}"' if wrapped else draft
    last = regex.search(rf"(?ir){regex.escape(closing)}\W*\Z", draft)
    cut = last.start() if closing and last else len(draft)
    if sign_off := _SIGN_OFF.search(draft[:cut].rstrip(), max(0, cut - 500)):
        cut = sign_off.start()
    whole = f"{draft[:cut].rstrip()}\n\n{new}\n\n{draft[cut:].lstrip()}".strip()
    return f'"{whole}"' if wrapped else whole


def elision(draft: str, known: str) -> str | None:
    """The words with which a revision stands in for content, if `known` lacks them."""
    return next((found[0] for found in _ELISION.finditer(draft) if found[0] not in known), None)


def without_reasoning(reply: str, prompt: str) -> str:
    """Drop a leading `<think>` block, whichever of its tags the server left in."""
    opened = reply.lstrip().startswith("<think>")
    if opened or ("</think>" in reply and "</think>" not in prompt):
        before, _, after = reply.partition("</think>")
        lead, tag, _ = before.partition("<think>")
        return without_reasoning((lead if tag else "") + after, prompt)
    return reply
