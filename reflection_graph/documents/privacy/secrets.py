"""Find the secrets in a text, by their form or by the name that they are given.

Scanners such as detect-secrets and Kingfisher report on known vendors' keys, and shun false alarms.
Here a false alarm costs little, as a mask is undone in the reply, and a password matters as much.
"""

from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import pairwise

import regex

from reflection_graph.documents.patterns import lazy_pattern

Span = tuple[int, int]
SHORTEST_SECRET = 4
SHORTEST_PIECE = 6  # of a secret that a program has printed with its middle left out
# Neighbours in a random text differ in being small, capital or a digit about 60% of the time, or
# 40% if it has letters of one case. In a name they seldom do.
LEAST_CHANGES = 0.4
LEAST_CHANGES_IN_ONE_CASE = 0.2

# A value is masked piece by piece, between its quotation marks and backslashes. So each can be put
# back into JSON, and is known again however those are escaped.
_PIECE = lazy_pattern(r"[^\"'`\\]++")
# A quotation mark that is escaped, doubled or of another kind does not end the value.
_IN_QUOTES = (
    r"(?P<quote>[\"'`])"
    r"(?P<secret>(?:\\.|(?<![\"'`])(?P=quote){2}(?!(?P=quote))|(?!(?P=quote))[^\\\n]){1,500}+)(?P=quote)"
)
_KEY_BLOCK = lazy_pattern(
    r"PRIVATE KEY(?: BLOCK)?-----(?:(?:\s|\\[nr]|[\"',]|[\w-]++: .*+)*+(?P<secret>[A-Za-z0-9+/=]++))+"
)
_IN_URL = lazy_pattern(r"://[^\s:/@\"']{0,100}+:(?P<secret>[^\s/\"'\\]{1,200})@")
_IN_HEADER = lazy_pattern(
    r"(?:\bBearer|(?<=(?i:authorization)\W{1,6}|[\"'])Basic) (?=[\w.-]*[\d=])(?P<secret>[\w.~+/=-]{8,}+)"
)
# login("ada", "…") or auth=("ada", "…").
_AFTER_USER = lazy_pattern(r"(?i)(?:login|auth) ?=? ?\(\s*+[^,()\n]{1,100}+,\s*+" + _IN_QUOTES)
_NAME = (
    r"(?:(?P<surely>pass(?:word|wd|phrase)|(?<![a-z])(?:pass|pw)|pwd|secret|credentials?"
    r"|(?:api|secret|access|private|auth|signing|encryption)[_ -]?(?:key|token))|token|key|salt)"
    # DB_PASSWORD_PROD is one too, but PASSWORD_FILE only tells of one.
    r"(?:_(?!file|path|dir|ur[il]|name|id|env|field|hasher|header|len|m[ia][nx])(?-i:[A-Z\d]++)){0,2}"
)
# PASSWORD = "…", "apiKey": '…', password: str = "…", getenv("SECRET", "…") or ["token"] == "…".
_QUOTED = (
    r"(?:[\"']\]?[ \t]*+(?::|==?>?)|(?<=(?-i:[A-Z]))[\"'],|(?:: ?\w++)?[ \t]*+(?::?=[=>]?|:))[ \t]*+(?:\(\s++)?[bru]?"
) + _IN_QUOTES
# PASSWORD=… in a shell, in an address or in YAML, but not `password=hash(text)`.
_BARE = (
    r"(?P<sign>=|: ++| ++= ++)(?P<bare>(?P<secret>[^\s\"'`\\(){}\[\]<>,;]{1,500}+))(?=[\s\"'`;]|\Z)"
)
# On a line of its own, as in .env or YAML, a value may hold any sign.
_TO_LINE_END = (
    r"(?:(?<=(?m:^)(?:export )?(?-i:[A-Z\d_]+))(?P<sign>=)"
    r"|(?<=(?m:^)[ -]*[\w.-]+)(?P<sign>: ++)(?![\w.]++[(\[,;]))"
    r"(?P<bare>(?P<secret>[^\s\"'`]\S{0,500}+))(?<![,;])(?=\r?(?m:$))"
)
_NAMED = lazy_pattern(rf"(?i){_NAME}(?:{_QUOTED}|{_TO_LINE_END}|{_BARE})")
_LONG_WORD = lazy_pattern(r"(?<![A-Za-z0-9_+/-])[A-Za-z0-9_+/-]{20,}+={0,2}")
_ALPHANUMERIC = lazy_pattern(r"[A-Za-z0-9]{11,}")
# Vendors' keys that need not look random: AKIA… of AWS, sk-… of OpenAI, xoxb-… of Slack and so on.
_VENDORS_KEY = lazy_pattern(
    r"A[KS]IA[A-Z0-9]{16}\Z|AIza|(?:[sr]k|gh[pousr]|github_pat|glpat|xox[a-z]|hf|npm|pypi)[_-].*\d|key-[0-9a-f]{32}"
)
# ${NAME}, {name}, <your key>, %(name)s, ****, NAME_OF_A_VARIABLE, an address, or a word on passwords.
_STANDS_FOR_ONE = lazy_pattern(
    r"\$[{(]|\$[A-Z_]++\Z|[{<\[]|%[(s]|[*x.]++\Z|[A-Z]++(?:_[A-Z]++)++\Z|https?://|(?i:.* password)"
)
_IDENTIFIER = lazy_pattern(r"[\p{L}_][\p{L}_.:*-]*+\d?[.!?]?")
# `password: correcthorse` on a line of its own, but not the type in `password: string`.
_WORD_IN_YAML = lazy_pattern(
    r"(?m)(?<=^[ -]*[\w.-]+: +)(?!string|boolean|number|password|required|optional)[a-z]{6,}+\r?$"
)
_BESIDE_ELLIPSIS = lazy_pattern(
    r"(?<=(?P<piece>[^\s\"'=]{6,200}))(?:\.\.\.|…)|(?<=\.\.\.|…)(?P<piece>[^\s\"']{6,200})"
)


def find_secrets(text: str) -> Iterator[Span]:
    for start, end in _find_values(text):
        yield from (piece.span() for piece in _PIECE.finditer(text, start, end))


@lru_cache(maxsize=64)
def secrets_in_text(document: str) -> frozenset[str]:
    return frozenset(document[start:end] for start, end in find_secrets(document))


def _find_values(text: str) -> Iterator[Span]:
    folded = text.casefold()

    def matches(pattern: regex.Pattern[str], *words: str) -> Iterable[regex.Match[str]]:
        """Each match holds one of the words, and to look for those is many times as fast."""
        return pattern.finditer(text) if any(word in folded for word in words) else ()

    for match in (
        *matches(_KEY_BLOCK, "private key"),
        *matches(_IN_HEADER, "bearer", "basic"),
    ):
        yield from match.spans("secret")
    for match in matches(_AFTER_USER, "login", "auth"):
        if len(match["secret"]) >= SHORTEST_SECRET:
            yield match.span("secret")
    for match in matches(_IN_URL, "://"):
        if not _STANDS_FOR_ONE.match(match["secret"]):
            yield match.span("secret")
    for match in matches(_NAMED, "pass", "pw", "secret", "credential", "key", "token", "salt"):
        if _is_named_secret(match):
            yield match.span("secret")
    for match in _LONG_WORD.finditer(text):
        if _VENDORS_KEY.match(match[0]) or _is_random(match[0]):
            yield match.span()


def _is_named_secret(match: regex.Match[str]) -> bool:
    value = match["secret"]
    if len(value) < SHORTEST_SECRET or _STANDS_FOR_ONE.match(value):
        return False
    if not match["surely"]:  # a parser has tokens too, and a dictionary has keys
        return len(value) >= 12 and sum(map(str.isdigit, value)) >= 3 and " " not in value
    if not match["bare"] or not _IDENTIFIER.fullmatch(value):
        return True
    is_variable = match["surely"].isupper() and match["sign"] == "="
    return is_variable or bool(_WORD_IN_YAML.match(match.string, match.start("secret")))


def _is_random(word: str) -> bool:
    """Whether it is unlike a name or a path. A hexadecimal word is more likely a checksum."""
    letters = "".join(x for x in _ALPHANUMERIC.findall(word) if x.lower().strip("0123456789abcdef"))
    if len(letters) < 16:
        return False
    kinds = ["0" if x.isdigit() else "A" if x.isupper() else "a" for x in letters]
    changes = sum(one != other for one, other in pairwise(kinds)) / len(kinds)
    if "0" not in kinds:  # a name in camel case has fewer capitals
        return changes >= LEAST_CHANGES and kinds.count("A") > len(kinds) / 3
    has_both_cases = "a" in kinds and "A" in kinds
    return changes >= (LEAST_CHANGES if has_both_cases else LEAST_CHANGES_IN_ONE_CASE)


def _find_again(secrets: Collection[str], text: str) -> Iterator[Span]:
    """The places of known secrets, and of their ends where a program has left out the middle."""
    for secret in secrets:
        if secret not in text:
            continue
        pattern = regex.escape(secret)
        # A password such as "postgres" is a word too, so it counts only where a value stands.
        if secret.isalpha() or len(secret) < SHORTEST_PIECE:
            pattern = rf"(?<=\A|[\"'`\\/:=]){pattern}(?![\w:])"
        yield from (match.span() for match in regex.finditer(pattern, text))
    if "..." in text or "…" in text:
        for match in _BESIDE_ELLIPSIS.finditer(text):
            if any(x.startswith(match["piece"]) or x.endswith(match["piece"]) for x in secrets):
                yield match.span("piece")


def places_of(known: Collection[str], found: Iterable[Span], text: str) -> list[Span]:
    """Those that were found and those of the known secrets, in their order, with overlaps joined."""
    merged: list[Span] = []
    for start, end in sorted([*found, *_find_again(known, text)]):
        if merged and start < merged[-1][1]:
            earlier_start, earlier_end = merged.pop()
            start, end = earlier_start, max(end, earlier_end)
        merged.append((start, end))
    return merged


def without_secrets(text: str, known: Collection[str]) -> str:
    for start, end in reversed(places_of(known, find_secrets(text), text)):
        text = f"{text[:start]}[secret]{text[end:]}"
    return text
