"""The details within a sentence, which a small judge overlooks once it has found the gist.

It takes "tell us" for "write to x@y.org by 3 May". Nor can it tell which of a sentence's details
matter, so one that is missing is a doubt and never a fault.
"""

from reflection_graph.documents import text
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.judge.unsourced import SourceFacts

_LINK_TARGET = lazy_pattern(r"(?<=\])\([^()\s]*+\)")
_TO_TYPE = (
    r"`(?P<literal>[^`]++)`",
    # A quoted command or name: 'make-keys --all', ".pem".
    r"""(?<!\w)['"‘“](?P<literal>(?:[a-z]*+[-_./])++\w[\w./-]*+(?: --?\w[\w-]*+)*+)['"’”]""",
    # An address of email or the web, or a file's name.
    r"(?:https?://|(?<![\w.+/@-]))(?:www\.)?+"
    r"(?P<literal>(?:[\w.+-]++@)?\w[\w-]++(?:\.[a-z][a-z\d-]++)++(?:/[\w/.?=&%#~+-]*\w)?)",
    # A path, or an option.
    r"(?<![^\s(*])(?P<literal>(?:~?/|\.\.?/|[A-Z]:\\|--)[\p{L}.][\w/\\.=-]*\w)",
    # A code, such as "SOIL-7QX".
    r"\b(?=[A-Z\d-]{0,20}[A-Z])(?=[A-Z\d-]{0,20}\d)(?P<literal>[A-Z\d][A-Z\d-]{5,20}+)(?!\w)",
    # A telephone number.
    r"(?<![\w.,-])(?P<literal>(?:[+(]|(?=0)|(?=\d{3}-\d{3}-))\d(?:[ ()-]{0,2}+\d){8,14}+)",
)
_LITERAL = lazy_pattern("|".join(_TO_TYPE))
_CONDITION = lazy_pattern(
    r"(?i)\b(?:provided (?:that|you|it|they|the)|only (?:if|when)|unless|except|as long as)"
    r" (?:[^,;.]|[,.]\d)++"
)


def find_conditions(need: str) -> list[str]:
    """Its clauses that narrow the rest. Each is worth a question of its own."""
    return _CONDITION.findall(need)


def lacking_literals(need: str, draft: str) -> list[str]:
    """What the reader would have to type or to dial, and does not find in the draft."""
    given = _bare(draft)
    lacking = []
    for alternatives in _find_alternatives(_LINK_TARGET.sub("", need)):
        if not any(_bare(literal) in given for literal in alternatives):
            lacking.append(" or ".join(alternatives))
    return lacking


def _find_alternatives(need: str) -> list[list[str]]:
    """The need's literals. Those with an "or" between them are in one list."""
    groups: list[list[str]] = []
    previous_end = 0
    for match in _LITERAL.finditer(need):
        between = need[previous_end : match.start()]
        if not groups or "or" not in text.words(between):
            groups.append([])
        groups[-1].append(match["literal"])
        previous_end = match.end()
    return groups


def lacking_values(need: str, draft: str) -> list[str]:
    """A date, a time and a number of the need, each if the draft has none of those."""
    prose = _LITERAL.sub(" ", _LINK_TARGET.sub("", need))
    return SourceFacts(draft).unmatched_kinds(prose)


def _bare(passage: str) -> str:
    """Without case, spaces and marks, as a telephone number is written in many ways."""
    return "".join(filter(str.isalnum, text.folded(passage)))
