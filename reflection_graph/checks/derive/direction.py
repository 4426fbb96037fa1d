"""Decide the scope of a demand that stands in a direction.

A direction is a clause with no topic of its own, because each of its words is one for speaking of
the answer: "Keep it under 50 words", "Your reply must have no commas".
"""

from reflection_graph.checks.derive.answer import ExpectedAnswer
from reflection_graph.checks.derive.context import (
    COMMAND_VERB,
    EDITS_A_PART,
    RULE_WORD,
    SIZE_PLACEHOLDER,
    SUBORDINATOR,
    DemandContext,
    Scope,
    is_statement,
)
from reflection_graph.checks.derive.demands import Demand
from reflection_graph.checks.derive.english import (
    PART_WORD,
    REQUEST_OPENING,
    TEXT_NOUN,
    WORD,
    any_of,
    compile_pattern,
    find_requests,
    first_clause,
    split_clauses,
)

# These are the highest limits that a headline, a bullet or a call to action is likely to have.
_MAX_SIZE_OF_A_PART = {"words": 30, "chars": 160, "sentences": 2, "paragraphs": 1, "lines": 2}

_LIST_NUMBER_CHARS = "0123456789.) "
_DIRECTION_WORD = compile_pattern(
    any_of("""please pls kindly also just only now finally additionally always strictly exactly
    keep keeping kept make making sure ensure be stay stick use using write written respond return
    format formatted give provide include contain contains have has consist fits? limit limited cap aim
    try remember need needs want like should must shall can could would will do it it['’]s this that
    there is i i['’]d we you me your the my to of in into as with for at within whole entire total
    overall full all everything thing length long short brief concise simple friendly professional
    formal casual polite warm punchy plain english hard strict very wrap wrapped put cut trim get
    down requirements? constraints? rules? important style tone letters somewhere ideally""")
    + f"|{TEXT_NOUN}"
)
# Matches "with a " and "has a strict ", whose article belongs to the demand that follows.
_ARTICLE_OF_THE_DEMAND = compile_pattern(r"\b(?:with|in|as|is|has) an?(?: hard| strict)? $")
_WORD_FOR_THE_WHOLE = compile_pattern(any_of("whole entire total overall altogether"))
_YOUR_ANSWER = compile_pattern(r"\byour (?:entire |whole )?(?:response|answer|reply)\b")
# Matches "It should" and "Your summary must".
_ANSWER_MUST = compile_pattern(
    rf"^\W*(?:it|you|(?:the|your) (?:entire )?{TEXT_NOUN}) (?:should|must)\b"
)
_KEEP_IT = compile_pattern(r"\b(?:keep|keeping|make) it\b")
# Matches "the summary" and "your email".
_NAMES_A_TEXT = compile_pattern(rf"\b(?:the|your|this) {TEXT_NOUN}")
# Matches "a catchy headline" and "each section".
_NAMES_A_PART = compile_pattern(rf"\b(?:an?|the|each|every) (?:[\w-]+ )?{PART_WORD}")
# Matches "For the subject line," at the start of a sentence.
_OPENING_PHRASE = compile_pattern(r"^\W*(?:in|for|on|at|within) [^,]+,")
_ENDS_IN_AND_WITHOUT_COMMA = compile_pattern(r"\w and$")


def is_direction(clause: str, answer: ExpectedAnswer) -> bool:
    """Return whether each word of the clause is for speaking of the answer, and not of a topic."""
    clause = _ARTICLE_OF_THE_DEMAND.sub("", clause)
    words = WORD.findall(clause.lower().lstrip(_LIST_NUMBER_CHARS))
    answer_words = answer.object_words - {"a", "an"}
    return all(word in answer_words or _DIRECTION_WORD.fullmatch(word) for word in words)


def extract_topic(text: str) -> str:
    """Return the text without its directions and without the verbs of its requests."""
    topic_clauses = []
    for clause in split_clauses(text):
        if _ANSWER_MUST.search(clause):
            continue
        without_verb = REQUEST_OPENING.sub("", clause)
        if not is_direction(without_verb, ExpectedAnswer()):
            topic_clauses.append(without_verb)
    return " ".join(topic_clauses)


def decide_direction_scope(context: DemandContext) -> Scope:
    """Take a direction to apply to the whole answer, unless it goes with something named earlier."""
    if is_statement(context.before):
        return "other"

    # The words after a number of bullets give their topic, and do not narrow the demand.
    is_complete = context.ends_clause or context.demand.counts("bullets")
    if is_complete and _YOUR_ANSWER.search(context.clause + context.wording):
        return "whole"
    if scope := _scope_if_about_the_topic(context):
        return scope
    if is_complete and _WORD_FOR_THE_WHOLE.search(context.clause + first_clause(context.after)):
        return "whole"
    if scope := _scope_if_about_code(context):
        return scope
    if scope := _scope_if_about_a_part(context):
        return scope
    if scope := _scope_if_about_one_of_several(context):
        return scope
    return "whole" if is_complete else "unsure"


def _scope_if_about_the_topic(context: DemandContext) -> Scope | None:
    """Return a scope if the direction may belong to the task's topic, and otherwise None.

    An example is "Explain that passwords must be long and contain no commas".
    """
    if _KEEP_IT.search(context.clause):
        return None

    topic = extract_topic(context.earlier_clauses)
    if RULE_WORD.search(topic):
        continues_the_rule = context.earlier_clauses.endswith("and")
        if continues_the_rule or not context.demand.counts("words"):
            return "other"
        if context.clause.strip() == "in":  # "Explain why pins must be long, in under 50 words"
            return None
        return "unsure"

    if COMMAND_VERB.search(context.clause):
        return None
    if _continues_the_background(context):
        return "unsure"
    if is_statement(context.earlier_clauses):
        return "other" if context.demand.category == "size" else "unsure"
    if _follows_a_size_of_something_else(context) or _continues_a_subclause(context, topic):
        return "unsure"
    return None


def _continues_the_background(context: DemandContext) -> bool:
    """Return True for "The form has a box. Maximum 500 characters. Write its label"."""
    if context.in_request_sentence or not context.demand.is_length:
        return False
    previous = context.previous_sentence
    return previous in context.answer.background and is_statement(previous)


def _follows_a_size_of_something_else(context: DemandContext) -> bool:
    """Return True for the second demand of "Usernames max 30 characters, all lowercase"."""
    if find_requests(context.earlier_clauses):
        return False
    for clause in split_clauses(context.earlier_clauses):
        if SIZE_PLACEHOLDER in clause:
            return not is_direction(clause, context.answer) and not COMMAND_VERB.search(clause)
    return False


def _continues_a_subclause(context: DemandContext, topic: str) -> bool:
    """Return True for "Describe a form that loads fast and has no commas"."""
    if not SUBORDINATOR.search(topic):
        return False
    if not _ENDS_IN_AND_WITHOUT_COMMA.search(context.earlier_clauses):
        return False
    return context.demand.category != "vocabulary" or "that" in topic


def _scope_if_about_code(context: DemandContext) -> Scope | None:
    """Return a scope if the direction may be about the data that code handles, and otherwise None."""
    demand = context.demand
    if not context.answer.is_code or demand.counts("lines"):
        return None
    opens_its_sentence = not context.before
    if demand.category == "vocabulary" and opens_its_sentence:
        return "unsure"
    return "unsure" if demand.counts("words") else "other"


def _scope_if_about_a_part(context: DemandContext) -> Scope | None:
    """Return a scope if the direction may be about a part of the answer, and otherwise None.

    An example is "Add a subject line, under 50 characters".
    """
    demand = context.demand
    opening_phrase = _OPENING_PHRASE.search(context.before)
    if opening_phrase and context.is_part_named_in(opening_phrase[0]):
        return "other"
    if demand.category == "vocabulary" or demand.is_json:
        return None

    clauses = [clause for clause in split_clauses(context.earlier_clauses) if clause.strip()]
    if not clauses:
        return "unsure" if _follows_a_sentence_about_a_part(context) else None

    last_clause = clauses[-1]
    follows_a_part = context.is_part_named_in(last_clause) or EDITS_A_PART.search(last_clause)
    if not follows_a_part:
        return None
    if not COMMAND_VERB.search(context.clause):
        return "other"
    is_too_long_for_a_part = demand.is_length and not _fits_in_a_part(demand)
    return None if is_too_long_for_a_part else "unsure"


def _follows_a_sentence_about_a_part(context: DemandContext) -> bool:
    """Return True for "Add a subject line. Keep it under 50 characters"."""
    part = _NAMES_A_PART.search(context.previous_sentence)
    if not part or not context.is_part_named_in(part[0]):
        return False
    return _fits_in_a_part(context.demand) and not _NAMES_A_TEXT.search(context.clause)


def _scope_if_about_one_of_several(context: DemandContext) -> Scope | None:
    """Return a scope if a size may be that of one item among several, and otherwise None.

    Examples are "Give me 5 taglines. Max 8 words" and "3 bullets, max 9 words".
    """
    demand = context.demand
    answer = context.answer
    if demand.counts("bullets"):
        has_another_size = SIZE_PLACEHOLDER in context.before + context.after
        return "unsure" if has_another_size and not context.ends_clause else None
    if not demand.is_length:
        return None

    if answer.is_several_items or (answer.has_follow_up and context.in_request_sentence):
        return "unsure" if _KEEP_IT.search(context.clause) else "other"
    fits_a_part = _fits_in_a_part(demand)
    if answer.has_follow_up and (fits_a_part or _NAMES_A_TEXT.search(context.clause)):
        return "unsure"
    follows_another_size = SIZE_PLACEHOLDER in context.before
    if follows_another_size and demand.counts("words") and fits_a_part:
        return "unsure"
    return None


def _fits_in_a_part(demand: Demand) -> bool:
    limit = demand.limit
    if limit is None or limit.unit not in _MAX_SIZE_OF_A_PART:
        return False
    return limit.number <= _MAX_SIZE_OF_A_PART[limit.unit]
