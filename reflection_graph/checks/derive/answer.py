"""What kind of answer a task asks for, as far as its first request tells."""

from typing import NamedTuple, Self

from reflection_graph.checks.derive.english import (
    MAKE,
    NUMBER,
    PART,
    REWORK,
    TEXT_NOUN,
    WORD,
    any_of,
    masked,
    pattern,
    requests,
)

_OPENS_A_PHRASE = any_of("""about on for to of in with without that which from and under as
    \\w+ing_(?:the|an?|our|that|how|why)""")
_OBJECT = pattern(rf"(?: me| us| up)?(?P<words>(?: (?!{_OPENS_A_PHRASE})[\w'’+#/-]+){{0,7}})")
_UNIT = r"(?:\w+ )?(?:word|char|sentence|paragraph|line|bullet)"
_ITEMS = any_of("""taglines slogans headlines titles names tweets posts captions descriptions options
    ideas variants variations versions alternatives subject_lines emails messages replies""")
_MANY = pattern(
    rf"^ (?:(?!one |a single |1 ){NUMBER}(?![-+]| (?!subject){_UNIT})|several|a few|a couple)|{_ITEMS}$"
)
_PROGRAM = any_of("""function query regex regexp regular_expression class method sql
    endpoint validator parser tests? formula command snippet code schema filter linter cli
    component constraint migration module dockerfile (?:postgres|sql|database)_table""")
_LANGUAGE = any_of(
    "python bash shell powershell javascript typescript node java go rust ruby php c"
)
_CODE = pattern(rf"(?:{_PROGRAM}|{_LANGUAGE}\S* (?:script|program))(?: \w+ing\b.*)?$")
_SCRIPT = pattern(r"^(?: me)? a (?:\w+ )?(?:script|program) (?:that|which|to)\b")  # not a film's
_BUILD = pattern(any_of("fix implement refactor"))
_SEQUEL = pattern(
    rf"\b(?:then|afterwards|after that|separately),? (?:also )?(?:{MAKE}|{REWORK}|add|a\b)"
    r"|\bfollowed by\b|\band (?:one|another)(?: for| to|$)"
    r"|\b(?:and|also) (?:write|draft|list|give|provide|suggest|create|translate)\b(?! it in)"
    rf"|(?:\band|\bplus|\balong with) (?:an?|{NUMBER}) (?:[\w-]+ ){{0,2}}(?:{TEXT_NOUN}|{PART}|list|table)"
)
_PART = pattern(PART)
_IN_THE_TOPIC = pattern(
    r"\b(?:about|regarding|announcing) (?:(?!with |each |every |and an? )\S+ ?)*+"
)
_GIVEN_PART = pattern(
    rf"\b(?:this|these|following|my) (?:[\w-]+ )?{PART}|\b(?:first|last) (?!{PART})"
)


class Answer(NamedTuple):
    request: str = ""  # the sentence that asks for it
    background: tuple[str, ...] = ()  # the sentences before that
    names: frozenset[str] = frozenset()  # the words that it is called by
    is_many: bool = False  # "five taglines"
    is_code: bool = False  # so a limit is likely to be on what the code handles
    has_sequel: bool = False  # "…, then list the action items"

    @classmethod
    def of(cls, instruction: str) -> Self:
        sentences = instruction.split("\n")
        for place, sentence in enumerate(sentences):
            for request in requests(masked(sentence)):
                rest = request.string[request.end() :]
                found = _OBJECT.match(rest)
                words, makes = found["words"] if found else "", bool(request["make"])
                is_program = _CODE.search(words) or _SCRIPT.search(rest)
                return cls(
                    sentence,
                    tuple(sentences[:place]),
                    frozenset(WORD.findall(words.lower())),
                    is_many=makes and bool(_MANY.search(words)),
                    is_code=bool((makes or _BUILD.search(request[0])) and is_program),
                    has_sequel=any(
                        map(_SEQUEL.search, [rest, *map(masked, sentences[place + 1 :])])
                    ),
                )
        return cls()

    def has_part_in(self, words: str) -> bool:
        """A subject line is a part of an email, unless it is all that was asked for."""
        parts = _PART.findall(_GIVEN_PART.sub("", _IN_THE_TOPIC.sub("", words)))
        return any(not self.names.issuperset(WORD.findall(part.lower())) for part in parts)
