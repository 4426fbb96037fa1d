"""What a draft asserts, piece by piece, each with its place."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import regex

from reflection_graph import text
from reflection_graph.kinds import places
from reflection_graph.kinds.markdown import regions

_JSON_TOKEN = regex.compile(r'("(?:[^"\\]++|\\.)*+"|[^\s"{}\[\],:]++)(\s*+:)?')
_BOLD = regex.compile(r"(\*\*|__)[^\s\d.!*_]++(?: [^\s\d.!*_]++){,3}\1:?")
# Not one that follows a statement, as in "Your 5 mugs were sent, did they come?"
_QUESTION = regex.compile(r"(?![^,\d]*+\d[^,]*+, ).*[?？؟][\"'”’)*_]*+")
_LEAD_IN = regex.compile(
    r"(?i)(?=.*[:：]\**\Z)(?:[^\s\d]++(?: [^\s\d]++){,2}|\w+ \d{1,2}\W++"
    r"|(?!.*\d[\d,.])(?:.*\b(?:are|is|includes?|including)\W++"
    r"|.*\b(?:here(?:['’]s| is| are)|follow\w*|below)\b.*))"
)
_SALUTATION = regex.compile(
    r"(?i)(?:dear|hi|hello|hey|good (?:morning|afternoon|evening)|hallo|guten tag|liebe[rs]?|"
    r"sehr geehrte[rs]?|bonjour|ch[eè]re?|hola|estimad[oa]s?)"
    r"(?: [^\s,\d]++){0,4}[,!:.]?(?<=[,!:.]|\A\S++(?: \S++)?)|(?:sure|certainly|of course)[,!.]?"
)
_SIGN_OFF = regex.compile(
    r"(?i)(?:(?:best|kind|warm|many|yours|with|mit|freundliche\w*|viele|beste) )*+"
    r"(?:regards|wishes|sincerely|faithfully|thanks|thank you|cheers|grü(?:ß|ss)en?|cordialement|"
    r"saludos|atentamente)[,.!]?|best,"
)
# These point at the rest of the draft, which the judge of one sentence does not see.
_LINK = regex.compile(
    r"(?i)\A(?:however|additionally|also|furthermore|moreover|overall|therefore|then|finally|"
    r"in addition|on the other hand|despite (?:this|that|these \w+)|"
    r"(?:based on|according to) the (?:\w+ )?(?:passages?|documents?|sources?|data)(?: provided)?), "
    r"|\balso "
    r"|\A(?:yes|no|ja|nein|oui|non)[,:] (?=(?:\S++ ){3})"  # which the judge would only echo
)
_ABOVE_A_RULE = regex.compile(r"(?s)(?! *#).*[.!]\s*")  # Markdown makes a heading of this sentence
SIGNATURE_WORDS = 6


class Claim(NamedTuple):
    text: str  # as it is put to the judge
    start: int
    end: int

    @property
    def alone(self) -> str:
        bare = _LINK.sub("", self.text)
        return bare[:1].upper() + bare[1:]


def find_claims(draft: str) -> list[Claim]:
    """Sentences, table rows and JSON values. Greetings, questions and headings are left out."""
    if (values := _json_values(draft, 0, len(draft))) is not None:
        return values
    found: list[Claim] = []
    for kind, start, end in regions(draft):
        if kind == "code":
            values = _json_values(draft, start, end)
            found += [_at(draft, start, end)] if values is None else values
        elif kind == "text" or _ABOVE_A_RULE.fullmatch(draft[start:end]):
            found += _prose(draft, start, end)
    return _unsigned([claim for claim in found if text.words(claim.text)])


def _at(draft: str, start: int, end: int) -> Claim:
    part = draft[start:end]
    start += len(part) - len(part.lstrip())
    return Claim(" ".join(part.split()), start, start + len(part.strip()))


def _prose(draft: str, start: int, end: int) -> Iterator[Claim]:
    header: list[str] = []
    lines = list(places.lines(draft, start, end))
    for (start, line), (_, below) in zip(lines, [*lines[1:], (0, "")], strict=True):
        if line.lstrip().startswith("|"):
            cells = [cell.strip() for cell in line.strip().strip("|").split("|")]
            if regex.fullmatch(r"[\s|:]*+-[\s|:-]*+", below):
                header = cells
            elif text.words(line):
                names = [*(f"{name}: " for name in header), *[""] * len(cells)]
                row = "; ".join(name + cell for name, cell in zip(names, cells, strict=False))
                yield _at(draft, start, start + len(line))._replace(text=row)
        else:
            stated = (_at(draft, *span) for span in places.sentences(start, line))
            yield from (claim for claim in stated if not _states_nothing(claim.text))


def _states_nothing(sentence: str) -> bool:
    return any(form.fullmatch(sentence) for form in (_QUESTION, _SALUTATION, _BOLD, _LEAD_IN))


def _is_name(line: str) -> bool:
    words = text.words(line)
    capitals = sum(word[0].isupper() for word in words)
    return len(words) <= min(SIGNATURE_WORDS, 2 * capitals) and not regex.search(r":|[.!]\Z", line)


def _unsigned(found: list[Claim]) -> list[Claim]:
    """Without a letter's sign-off, and the names below it."""
    kept, signing = [], False
    for claim in found:
        signing = bool(_SIGN_OFF.fullmatch(claim.text)) or (signing and _is_name(claim.text))
        if not signing or regex.search(r"[\d@]", claim.text):
            kept.append(claim)
    return kept


def _json_values(draft: str, start: int, end: int) -> list[Claim] | None:
    if not draft[start:end].lstrip().startswith(("{", "[")):
        return None
    try:  # as tuples of pairs, so that a key that is repeated keeps both its values
        leaves = list(_leaves(json.loads(draft[start:end], object_pairs_hook=tuple), "", ""))
    except (ValueError, RecursionError):
        return None
    written = [found for found in _JSON_TOKEN.finditer(draft, start, end) if not found[2]]
    return [
        Claim(f"The {name or 'value'}{owner} is {shown}.", *found.span())
        for (name, owner, value), found in zip(leaves, written, strict=True)
        if (shown := value if isinstance(value, str) else found[0]) and value is not None
    ]


def _leaves(
    value: Any, name: str, owner: str, listed: bool = False
) -> Iterator[tuple[str, str, Any]]:
    """Each value with its keys. In a list of objects, the first value says which one is meant."""
    if isinstance(value, list):
        for item in value:
            yield from _leaves(item, name, owner, listed=True)
    elif isinstance(value, tuple):
        first = value[0][1] if value else None
        for place, (key, item) in enumerate(value):
            of = f" of {first}" if listed and place and isinstance(first, str | int) else owner
            yield from _leaves(item, f"{name} {key.replace('_', ' ')}".strip(), of)
    else:
        yield name, owner, value
