"""Work out what kind of answer a task expects, from the first request in it."""

from typing import NamedTuple

from reflection_graph.checks.derive.english import (
    CREATE_VERB,
    NUMBER,
    PART_WORD,
    REWORK_VERB,
    TEXT_NOUN,
    WORD,
    RequestClause,
    any_of,
    compile_pattern,
    find_requests,
    mask_quotations,
)

_OPENS_A_PHRASE = any_of("""about on for to of in with without that which from and under as
    \\w+ing_(?:the|an?|our|that|how|why)""")
# Captures the object of a verb. In " me a short email about the sale", it is ' a short email'.
_OBJECT = compile_pattern(
    rf"(?: me| us| up)?(?P<object>(?: (?!{_OPENS_A_PHRASE})[\w'’+#/-]+){{0,7}})"
)

_UNIT_OF_SIZE = r"(?:\w+ )?(?:word|char|sentence|paragraph|line|bullet)"
_PLURAL_ITEMS = any_of("""taglines slogans headlines titles names tweets posts captions descriptions
    options ideas variants variations versions alternatives subject_lines emails messages replies""")
# Matches the objects " five tips" and " some taglines". A size, as in ' 50 words', is no match.
_SEVERAL_ITEMS = compile_pattern(
    rf"^ (?:(?!one |a single |1 ){NUMBER}(?![-+]| (?!subject){_UNIT_OF_SIZE})|several|a few|a couple)"
    rf"|{_PLURAL_ITEMS}$"
)

_CODE_NOUN = any_of("""function query regex regexp regular_expression class method sql
    endpoint validator parser tests? formula command snippet code schema filter linter cli
    component constraint migration module dockerfile (?:postgres|sql|database)_table""")
_PROGRAMMING_LANGUAGE = any_of(
    "python bash shell powershell javascript typescript node java go rust ruby php c"
)
# Matches the objects " a SQL query" and " a bash script listing files".
_CODE_OBJECT = compile_pattern(
    rf"(?:{_CODE_NOUN}|{_PROGRAMMING_LANGUAGE}\S* (?:script|program))(?: \w+ing\b.*)?$"
)
# Matches " a script that". Without the last word, the script could be for a film.
_SCRIPT_WITH_A_PURPOSE = compile_pattern(
    r"^(?: me)? a (?:\w+ )?(?:script|program) (?:that|which|to)\b"
)
_CODING_VERB = compile_pattern(any_of("fix implement refactor"))

# Matches words that ask for a second piece of work: "then list", "followed by", "plus a table".
_FOLLOW_UP = compile_pattern(
    rf"\b(?:then|afterwards|after that|separately),? (?:also )?(?:{CREATE_VERB}|{REWORK_VERB}|add|a\b)"
    r"|\bfollowed by\b|\band (?:one|another)(?: for| to|$)"
    r"|\b(?:and|also) (?:write|draft|list|give|provide|suggest|create|translate)\b(?! it in)"
    rf"|(?:\band|\bplus|\balong with) (?:an?|{NUMBER}) (?:[\w-]+ ){{0,2}}(?:{TEXT_NOUN}|{PART_WORD}|list|table)"
)

_PART_WORD = compile_pattern(PART_WORD)
# Matches a topic, such as "about next steps", whose words name no part of the answer.
_TOPIC_PHRASE = compile_pattern(
    r"\b(?:about|regarding|announcing) (?:(?!with |each |every |and an? )\S+ ?)*+"
)
# Matches a part of the user's own text, such as "this paragraph", and the ordinal of "last week".
_PART_OF_SOMETHING_ELSE = compile_pattern(
    rf"\b(?:this|these|following|my) (?:[\w-]+ )?{PART_WORD}|\b(?:first|last) (?!{PART_WORD})"
)


class ExpectedAnswer(NamedTuple):
    """What a task asks to have written. The defaults describe a task that holds no request."""

    request_sentence: str = ""  # the sentence that asks for the answer
    background: tuple[str, ...] = ()  # the sentences before that one
    object_words: frozenset[str] = frozenset()  # what the request calls it: "a", "short", "email"
    is_several_items: bool = False  # as in "Give me five taglines"
    is_code: bool = False  # if so, a limit is likely to apply to the data that the code handles
    has_follow_up: bool = False  # as in "Summarise the call, then list the action items"

    def is_part_named_in(self, text: str) -> bool:
        """Return whether the text names a part of the answer.

        A subject line is a part of an email, unless a subject line is all that was asked for.
        """
        text = _TOPIC_PHRASE.sub("", text)
        text = _PART_OF_SOMETHING_ELSE.sub("", text)
        for part in _PART_WORD.findall(text):
            is_whole_answer = self.object_words.issuperset(WORD.findall(part.lower()))
            if not is_whole_answer:
                return True
        return False


def find_expected_answer(instruction: str) -> ExpectedAnswer:
    """Describe the answer to the first request. The instruction has one sentence on each line."""
    sentences = instruction.split("\n")
    for index, sentence in enumerate(sentences):
        requests = find_requests(mask_quotations(sentence))
        if not requests:
            continue
        request = requests[0]
        verb_object = _find_object(request)
        return ExpectedAnswer(
            request_sentence=sentence,
            background=tuple(sentences[:index]),
            object_words=frozenset(WORD.findall(verb_object.lower())),
            is_several_items=request.creates and bool(_SEVERAL_ITEMS.search(verb_object)),
            is_code=_asks_for_code(request, verb_object),
            has_follow_up=_has_follow_up(request, sentences[index + 1 :]),
        )
    return ExpectedAnswer()


def _find_object(request: RequestClause) -> str:
    match = _OBJECT.match(request.rest)
    return match["object"] if match else ""


def _asks_for_code(request: RequestClause, verb_object: str) -> bool:
    """Return True for "Write a query" and "Fix this query", but not for "Explain this query"."""
    produces_its_object = request.creates or _CODING_VERB.search(request.opening)
    object_is_code = _CODE_OBJECT.search(verb_object) or _SCRIPT_WITH_A_PURPOSE.search(request.rest)
    return bool(produces_its_object and object_is_code)


def _has_follow_up(request: RequestClause, later_sentences: list[str]) -> bool:
    if _FOLLOW_UP.search(request.rest):
        return True
    return any(_FOLLOW_UP.search(mask_quotations(sentence)) for sentence in later_sentences)
