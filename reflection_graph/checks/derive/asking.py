"""The two questions for a model: is a doubtful demand meant, and what does another language ask."""

import regex

from reflection_graph import text
from reflection_graph.checks import counts
from reflection_graph.checks.derive import Reading
from reflection_graph.checks.derive.english import REQUEST, any_of, pattern
from reflection_graph.kinds.replies import STRING, json_objects, strict_object
from reflection_graph.models.base import Ask, Request
from reflection_graph.prompts import joined, quoted

MOST_QUESTIONS = 4
SHOWN_CHARS = 1200
WHOLE = "whole answer"
# A small model confirms far too much if this choice comes first, or if it is shown examples.
_CHOICE = {"type": "string", "enum": ["one part", "each item", "topic", "given text", WHOLE]}
_CHECKS = strict_object(checks={"type": "array", "items": STRING, "maxItems": 6})
_FROM_MODEL = ("include", "exclude", "start", "end")
_ENGLISH = pattern(any_of("the write of and to with for what about you is this it words keep"))
_NUMBER_OR_QUOTE = regex.compile(r"\d|[\"“„«「']")
_LONG_QUOTE = regex.compile(r'["“„«「][^"“”„«»「」\n]{60,}["“”»」]')


async def confirmed(reading: Reading, prompt: str, ask: Ask) -> dict[str, str]:
    """The doubtful checks that the model takes to be about the whole answer, in one call."""
    shown = text.clip(reading.instruction, SHOWN_CHARS)
    phrases = [words for words in dict.fromkeys(reading.doubtful.values()) if words in shown]
    asked = {str(number): words for number, words in enumerate(phrases[:MOST_QUESTIONS], 1)}
    if not asked:
        return {}
    questions = "\n".join(f"{key}. What does «{words}» apply to?" for key, words in asked.items())
    messages = [("system", prompt), ("user", joined(quoted("task", shown), questions))]
    reply = await ask(
        Request(messages, strict_object(**dict.fromkeys(asked, _CHOICE)), 0.0, name="task-reader"),
        "critic",
    )
    answers = json_objects(reply.text)
    if reply.flaw or len(answers) != 1:
        return {}
    meant = [words for key, words in asked.items() if answers[0].get(key) == WHOLE]
    return {spec: words for spec, words in reading.doubtful.items() if words in meant}


def is_english(instruction: str) -> bool:
    return bool(_ENGLISH.search(instruction) or REQUEST.search(instruction))


async def translated(instruction: str, prompt: str, ask: Ask) -> dict[str, str]:
    """For other languages. A check counts only if its number or text stands in the instruction."""
    instruction = _LONG_QUOTE.sub("…", instruction)
    if not _NUMBER_OR_QUOTE.search(instruction):
        return {}
    reply = await ask(
        Request([("system", prompt), ("user", instruction)], _CHECKS, 0.0, name="task-reader")
    )
    offered = [found.get("checks") for found in json_objects(reply.text)]
    specs = offered[0] if offered and isinstance(offered[0], list) else []
    return {spec: words for spec in map(str, specs) if (words := _source(spec, instruction))}


def _source(spec: str, instruction: str) -> str | None:
    """The sentence that holds the spec's number or text."""
    name, _, value = spec.partition("=")
    for sentence in instruction.split("\n"):
        numbers = {int(digits) for digits in regex.findall(r"\d{1,9}", sentence)}
        counted = counts.split_name(name) and value.isdecimal() and int(value[:9]) in numbers
        if counted or (name in _FROM_MODEL and text.folded(value) in text.folded(sentence)):
            return sentence
    return None
