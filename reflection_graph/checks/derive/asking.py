"""Ask a model what the rules cannot tell.

There are two questions: whether a doubtful demand applies to the whole answer, and what a task in
a language other than English demands.
"""

from reflection_graph.checks import counts
from reflection_graph.checks.derive import DerivedChecks
from reflection_graph.checks.derive.english import REQUEST_OPENING, any_of, compile_pattern
from reflection_graph.documents import text
from reflection_graph.documents.kinds.replies import STRING_SCHEMA, find_json_objects, object_schema
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.models.base import Ask, Request
from reflection_graph.prompts import joined, quoted

MAX_QUESTIONS = 4
MAX_INSTRUCTION_CHARS = 1200
_MAX_DIGITS = 9
_TRACE_NAME = "task-reader"

_WHOLE_ANSWER = "whole answer"
# A small model confirms far too much if _WHOLE_ANSWER comes first, or if it is shown examples.
_SCOPE_SCHEMA = {
    "type": "string",
    "enum": ["one part", "each item", "topic", "given text", _WHOLE_ANSWER],
}
_CHECKS_SCHEMA = object_schema(checks={"type": "array", "items": STRING_SCHEMA, "maxItems": 6})
# A model may propose these checks and the counting checks, and no others.
_PHRASE_CHECKS = ("include", "exclude", "start", "end")

_COMMON_ENGLISH_WORD = compile_pattern(
    any_of("the write of and to with for what about you is this it words keep")
)
_DIGIT_OR_QUOTATION_MARK = lazy_pattern(r"\d|[\"“„«「']")
# Matches a quotation of 60 characters or more, which is pasted material and not a demand.
_LONG_QUOTATION = lazy_pattern(r'["“„«「][^"“”„«»「」\n]{60,}["“”»」]')
_DIGITS = lazy_pattern(rf"\d{{1,{_MAX_DIGITS}}}")


async def confirm_doubtful_checks(reading: DerivedChecks, prompt: str, ask: Ask) -> dict[str, str]:
    """Return the doubtful checks that the critic's model takes to apply to the whole answer.

    It takes at most one call. A reply that is flawed or is not one JSON object confirms nothing.
    """
    instruction = text.clip(reading.instruction, MAX_INSTRUCTION_CHARS)
    wordings = _choose_wordings(reading, instruction)
    if not wordings:
        return {}

    reply = await ask(_build_scope_request(wordings, instruction, prompt), "critic")
    objects = find_json_objects(reply.text)
    if reply.flaw or len(objects) != 1:
        return {}

    scopes = objects[0]
    accepted = [wording for key, wording in wordings.items() if scopes.get(key) == _WHOLE_ANSWER]
    return {spec: wording for spec, wording in reading.doubtful.items() if wording in accepted}


def _choose_wordings(reading: DerivedChecks, clipped_instruction: str) -> dict[str, str]:
    """Return the doubtful wordings to ask about, keyed by the number of the question."""
    distinct = dict.fromkeys(reading.doubtful.values())
    visible = [wording for wording in distinct if wording in clipped_instruction]
    return {str(number): wording for number, wording in enumerate(visible[:MAX_QUESTIONS], 1)}


def _build_scope_request(wordings: dict[str, str], instruction: str, prompt: str) -> Request:
    questions = [f"{key}. What does «{wording}» apply to?" for key, wording in wordings.items()]
    user_message = joined(quoted("task", instruction), "\n".join(questions))
    messages = [("system", prompt), ("user", user_message)]
    schema = object_schema(**dict.fromkeys(wordings, _SCOPE_SCHEMA))
    return Request(messages, schema, temperature=0.0, name=_TRACE_NAME)


def is_english(instruction: str) -> bool:
    return bool(_COMMON_ENGLISH_WORD.search(instruction) or REQUEST_OPENING.search(instruction))


async def ask_for_checks(instruction: str, prompt: str, ask: Ask) -> dict[str, str]:
    """Ask the model for the checks of an instruction that is not in English.

    The result maps each spec to the sentence that holds its number or phrase. A spec that has no
    such sentence is dropped, so the model cannot invent a check.
    """
    instruction = _LONG_QUOTATION.sub("…", instruction)
    if not _DIGIT_OR_QUOTATION_MARK.search(instruction):
        return {}

    messages = [("system", prompt), ("user", instruction)]
    reply = await ask(Request(messages, _CHECKS_SCHEMA, temperature=0.0, name=_TRACE_NAME))
    checks = {}
    for spec in _parse_proposed_specs(reply.text):
        if sentence := _find_source_sentence(spec, instruction):
            checks[spec] = sentence
    return checks


def _parse_proposed_specs(reply: str) -> list[str]:
    objects = find_json_objects(reply)
    if not objects:
        return []
    specs = objects[0].get("checks")
    if not isinstance(specs, list):
        return []
    return [str(spec) for spec in specs]


def _find_source_sentence(spec: str, instruction: str) -> str | None:
    """Return the first sentence that holds the number or the phrase of the spec."""
    name, _, value = spec.partition("=")
    is_counting_check = counts.split_name(name) is not None and value.isdecimal()
    for sentence in instruction.split("\n"):
        numbers = {int(digits) for digits in _DIGITS.findall(sentence)}
        if is_counting_check and int(value[:_MAX_DIGITS]) in numbers:
            return sentence
        if name in _PHRASE_CHECKS and text.folded(value) in text.folded(sentence):
            return sentence
    return None
