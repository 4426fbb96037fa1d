"""A request's steering as a grammar in GBNF, which llama.cpp and vLLM read.

It does not force a number of parts or bullets, as a small model then fills them by repeating itself.
"""

from collections.abc import Sequence
from string import ascii_letters

import regex

from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.models.base import Ask, Reply, Request, Role
from reflection_graph.small.swaps import opens_an_infinitive

# Whatever it is told, a small model goes on to explain its code, at many times the cost.
ONE_BLOCK = r'"```" [a-z]* "\n" (([^`\n] [^\n]*)? "\n")* "```"'
REASONING = r'[^`]{40,600} "\n"'
# These go with the phrase: a comma, the first word of the sentence, and that in "a number of different".
_AFTER_A_PHRASE = lazy_pattern(r",|(?: (?:different|various)\b)?")
_AFTER_AN_OPENING = lazy_pattern(r"(?:,? \w++(?!['’-]))?")
_DELETE = "\x7f"  # stands in an empty class of banned characters, which GBNF does not allow


def with_grammar(ask: Ask) -> Ask:
    """An `ask` that sends each request with its grammar."""

    async def ask_with_grammar(request: Request, role: Role = "model") -> Reply:
        return await ask(request._replace(grammar=grammar(request)), role)

    return ask_with_grammar


def grammar(request: Request) -> str | None:
    """The grammar that holds a reply to the request's steering, or None if any reply will do."""
    if request.grammar:
        return request.grammar
    if request.only_code:
        return f"root ::= {REASONING if request.reasoned else ''} {ONE_BLOCK}"
    steering = request.steering
    banned = _escape(steering.banned)
    root = f'root ::= "{_escape(steering.opening)}"'
    unsaid = _barrable(steering.unsaid)
    bans_a_letter = any(map(str.isalpha, steering.banned))
    if unsaid and not bans_a_letter:
        return f"{root} word? ([^a-zA-Z{banned}] word?)*\nword ::= {_any_word_but(unsaid)}"
    if steering.banned or steering.opening or steering.required_phrases:
        free_text = f"[^{banned or _escape(_DELETE)}]*"
        phrases = [f"{_in_any_case(phrase)} {free_text}" for phrase in steering.required_phrases]
        return " ".join([root, free_text, *phrases])
    return None


def with_gaps(sentence: str, phrases: Sequence[str], unsaid: Sequence[str]) -> str | None:
    """A grammar for this sentence, with one word at most in the place of each phrase but a lead-in.

    Left free, a small model tends to drop the phrase's whole clause. Given two words, it begins to.
    """
    barred = _barrable(unsaid)
    if not phrases or not barred or not all(map(str.isascii, phrases)):
        return None
    parts = regex.split(r"(?i)(?<!\w)(\L<phrases>)(?!\w)", sentence, phrases=phrases)
    rules = [_literal(parts[0].removesuffix(" "))]
    for before, phrase, rest in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
        space = " " if before.endswith(" ") else ""
        follower = (_AFTER_A_PHRASE if space else _AFTER_AN_OPENING).match(rest)
        assert follower
        if opens_an_infinitive(phrase, rest):
            rules.append(_literal(space + ("To" if phrase[0].isupper() else "to") + follower[0]))
        elif not space and follower[0].startswith(","):
            rules.append(_lead_in_or_none(follower[0], phrase))
        else:
            rules.append('(" " word)?' if space else "word")
            rules.append(f"{_literal(follower[0])}?" if follower[0] else "")
        rules.append(_literal(rest[follower.end() :].removesuffix(" ")))
    return f"root ::= {' '.join(rules)}\nword ::= {_any_word_but(barred)}"


def _lead_in_or_none(after: str, phrase: str) -> str:
    """For an opening with its comma and next word. Held to one word, "From now on," ends as "From"."""
    bare = after.removeprefix(", ")
    if phrase[0].isupper() and bare.islower():
        bare = bare.capitalize()
    return f'(word (" " word)? (" " word)? {_literal(after)} | {_literal(bare)})'


def _barrable(words: Sequence[str]) -> list[str]:
    return [word.lower() for word in words if word.isascii() and 2 < len(word) < 30]


def _literal(text: str) -> str:
    return f'"{_escape(text)}"'


def _any_word_but(words: list[str]) -> str:
    """A rule for letters that begin with none of these words; else "law" would only become "lawn"."""
    initials = sorted({word[0] for word in words})
    other_letters = "".join(letter for letter in ascii_letters if letter.lower() not in initials)
    options = [f"[{other_letters}] [a-zA-Z]*"] if other_letters else []
    for initial in initials:
        rests = [word[1:] for word in words if word[0] == initial]
        if all(rests):  # otherwise this letter completes a barred word
            options.append(f"{_in_any_case(initial)} ({_any_word_but(rests)})?")
    return " | ".join(options)


def _in_any_case(word: str) -> str:
    return " ".join(f"[{_escape(letter + letter.swapcase()[0])}]" for letter in word)


def _escape(text: str) -> str:
    return "".join(f"\\U{ord(character):08x}" for character in text)
