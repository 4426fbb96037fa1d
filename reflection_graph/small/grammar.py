"""A request's steering as a grammar in GBNF, which llama.cpp and vLLM read."""

from string import ascii_letters

from reflection_graph.models.base import Request

# Whatever it is told, a small model goes on to explain its code, at many times the cost.
ONE_BLOCK = r'"```" [a-z]* "\n" (([^`\n] [^\n]*)? "\n")* "```"'
REASONING = r'[^`]{40,600} "\n"'


def grammar(request: Request) -> str | None:
    if request.only_code:
        return f"root ::= {REASONING if request.reasoned else ''} {ONE_BLOCK}"
    steering = request.steering
    banned = _escaped(steering.banned)
    start = f'root ::= "{_escaped(steering.opening)}"'
    unsaid = [word.lower() for word in steering.unsaid if word.isascii() and 2 < len(word) < 30]
    if unsaid and not any(map(str.isalpha, steering.banned)):
        return f"{start} word? ([^a-zA-Z{banned}] word?)*\nword ::= {_other_than(unsaid)}"
    if steering.banned or steering.opening or steering.uses:
        free = f"[^{banned or _escaped(chr(127))}]*"
        return " ".join([start, free, *(f"{_any_case(x)} {free}" for x in steering.uses)])
    return None


def _other_than(words: list[str]) -> str:
    """Letters that begin with none of these words: else "law" would only become "lawn"."""
    firsts = sorted({word[0] for word in words})
    free = "".join(letter for letter in ascii_letters if letter.lower() not in firsts)
    options = [f"[{free}] [a-zA-Z]*"] if free else []
    for first in firsts:
        rests = [word[1:] for word in words if word[0] == first]
        if all(rests):
            options.append(f"{_any_case(first)} ({_other_than(rests)})?")
    return " | ".join(options)


def _any_case(word: str) -> str:
    return " ".join(f"[{_escaped(c + c.swapcase()[0])}]" for c in word)


def _escaped(text: str) -> str:
    return "".join(f"\\U{ord(character):08x}" for character in text)
