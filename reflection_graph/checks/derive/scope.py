"""Decide whether a demand applies to the whole answer.

Apart from demands on layout, only two shapes of clause can make a check certain: a `direction`
("Keep it under 50 words") and a `request` ("Describe tea in two sentences"). So a wording that
these rules do not know costs a question to the model, and not a rejected draft.
"""

from reflection_graph.checks.derive.context import (
    COMMAND_VERB,
    EDITS_A_PART,
    RULE_WORD,
    STATEMENT_VERB,
    SUBORDINATOR,
    DemandContext,
    Scope,
    is_statement,
)
from reflection_graph.checks.derive.direction import (
    decide_direction_scope,
    extract_topic,
    is_direction,
)
from reflection_graph.checks.derive.english import (
    REQUEST_OPENING,
    RequestClause,
    any_of,
    compile_pattern,
    find_requests,
    first_clause,
)
from reflection_graph.checks.derive.request import decide_request_scope

# These patterns are for the text before a demand.
# Matches a sentence that opens with a condition: "If there is no data", "For each item".
_OPENS_WITH_A_CONDITION = compile_pattern(
    r"^\W*(?:if(?! possible)|unless|when|whenever|for each|for every|in each)\b"
)
# Matches "Don't ", "no need to use " and "avoid ".
_ENDS_IN_A_NEGATION = compile_pattern(
    r"(?:\b(?:not|never|no need)\b|n['’]t\b)(?: \w+){0,3} $|\b(?:no|avoid|without|stop) $"
)
# Matches words that point to something which exists already: "the following ", "our new ".
_ENDS_IN_A_DETERMINER = compile_pattern(
    any_of("the this these those following my our their his her its by first last top")
    + "(?: new| old| current| existing| attached)? $"
)

# Matches a demand that opens with its unit, such as "word limit is 300".
_OPENS_WITH_ITS_UNIT = compile_pattern(r"^(?:max\w* )?(?:word|char)")

# These patterns are for the text after a demand.
_CONDITION_WORD = compile_pattern(
    any_of("if unless except when whenever where otherwise instead rather either")
)
# Matches " each", " long per item" and " a day".
_PER_ITEM = compile_pattern(
    r"^(?: long| or so)? \(?(?:each(?! separated)|per|apiece|a (?:line|day|minute))\b|^, each\.?$"
)
# Matches words that point to an existing text: " above", " are".
_POINTS_TO_EXISTING_TEXT = compile_pattern(r"^ (?:above|below|ago|earlier|is|are|was|were)\b")
# Matches " in the subject line" and " long for the intro".
_PREPOSITIONAL_PHRASE = compile_pattern(
    r"^(?: long)? (?:in|for|on|as|of|at|under|within)(?: [\w-]+){1,3}"
)


def decide_scope(context: DemandContext) -> Scope:
    """Return what the demand applies to: the whole answer, something else, or "unsure"."""
    if _is_conditional_or_negated(context):
        return "other"
    if context.demand.category == "layout":
        return _decide_layout_scope(context)
    if _adjacent_words_point_elsewhere(context):
        return "other"

    requests = find_requests(context.before)
    in_main_request = _is_in_main_request(context, requests)
    if not in_main_request and is_direction(context.clause, context.answer):
        return decide_direction_scope(context)
    if _clause_is_about_a_part(context):
        return "other"
    if not requests:
        states_a_rule = RULE_WORD.search(context.before)
        states_a_fact = STATEMENT_VERB.search(context.before)
        return "other" if states_a_rule or states_a_fact else "unsure"

    scope = decide_request_scope(context, requests[-1])
    if scope == "whole" and _may_apply_to_one_step(context, requests):
        return "unsure"
    return scope


def _is_conditional_or_negated(context: DemandContext) -> bool:
    return bool(
        _OPENS_WITH_A_CONDITION.search(context.before)
        or _CONDITION_WORD.search(first_clause(context.after))
        or _ENDS_IN_A_NEGATION.search(context.clause)
    )


def _decide_layout_scope(context: DemandContext) -> Scope:
    """Take a demand on layout to apply to the whole answer, unless there is a sign against it.

    Its wording is a whole clause, which is rare in any other use.
    """
    before = context.before
    is_reported_rule = SUBORDINATOR.search(before) and RULE_WORD.search(extract_topic(before))
    if is_reported_rule or context.answer.is_code or is_statement(before):
        return "other"
    return "whole"


def _adjacent_words_point_elsewhere(context: DemandContext) -> bool:
    """Return whether the words next to the demand tie it to a part, or to a text that exists.

    They do in "10 words each", "this 3-paragraph memo" and "no commas in the subject line".
    """
    if _PER_ITEM.search(context.after) or _POINTS_TO_EXISTING_TEXT.search(context.after):
        return True

    follows_a_determiner = _ENDS_IN_A_DETERMINER.search(context.before)
    names_the_limit = _OPENS_WITH_ITS_UNIT.search(context.wording)  # "The word limit is 300"
    if context.demand.category == "size" and follows_a_determiner and not names_the_limit:
        is_command = COMMAND_VERB.search(context.clause)  # "Keep this under 50 words"
        return not is_command

    phrase = _PREPOSITIONAL_PHRASE.search(context.after)
    if not phrase or context.demand.is_json:
        return False
    return context.is_part_named_in(phrase[0])


def _is_in_main_request(context: DemandContext, requests: list[RequestClause]) -> bool:
    """Return whether the demand stands in the very clause that asks for the answer."""
    if not context.in_request_sentence or len(requests) != 1:
        return False
    return requests[0].text == context.clause


def _clause_is_about_a_part(context: DemandContext) -> bool:
    """Return True for "Open with one sentence" and "Put the heading in all caps"."""
    if EDITS_A_PART.search(context.clause):
        return True
    return context.is_part_named_in(REQUEST_OPENING.sub("", context.clause))


def _may_apply_to_one_step(context: DemandContext, requests: list[RequestClause]) -> bool:
    """Return True for "Write a newsletter. Describe the sale in one sentence"."""
    if context.demand.category == "vocabulary" or context.demand.is_json:
        return False
    in_later_sentence = bool(context.answer.request_sentence) and not context.in_request_sentence
    return in_later_sentence or len(requests) > 1
