"""Decide the scope of a demand that stands in a request, as in "Describe tea in two sentences"."""

from typing import NamedTuple

from reflection_graph.checks.derive.answer import ExpectedAnswer
from reflection_graph.checks.derive.context import (
    DATA_VERB,
    RULE_WORD,
    SIZE_PLACEHOLDER,
    STATEMENT_VERB,
    SUBORDINATOR,
    DemandContext,
    Scope,
)
from reflection_graph.checks.derive.english import TEXT_NOUN, RequestClause, any_of, compile_pattern

# These patterns are for the verb of a request.
_RESIZE_VERB = compile_pattern(
    any_of(
        "shorten cut trim reduce condense expand tighten edit rewrite boil get bring summari[sz]e"
    )
)
# Matches a verb that passes a message to someone else, as in "Tell Tom".
_MESSAGE_VERB = compile_pattern(r"\b(?:ask|tell|remind|email|let|invite)\b(?! me| us)")

# These patterns are for the words between the verb and the demand.
# Matches " " and " me a short ", after which the demand is part of the verb's own object.
_START_OF_THE_OBJECT = compile_pattern(
    r"^(?: me| us)?(?: an?(?: [\w-]+,?){0,2}(?<! of| in| to| for| with))? $"
)
# Matches " in " and " using only ", after which the demand says how to do the work.
_MANNER_LINK = compile_pattern(r" (?:in|into|as|using)(?: an?| just| only)? $")
# Matches " of ", " that is " and a bare " ", after which the demand describes a noun.
_ATTRIBUTE_LINK = compile_pattern(
    r"(?: (?:that|which)(?: is|['’]s| has| contains| fits| stays)?| of| with(?: an?)?)? $"
)
# Matches " on " and " about ", after which the demand is itself the topic.
_TOPIC_LINK = compile_pattern(any_of("on about against for of to") + " $")
_ENDS_IN_A_RELATIVE_PRONOUN = compile_pattern(r" (?:that|which|who) $")
_ENDS_IN_IS = compile_pattern(r"(?: is|['’]s) $")

# These patterns are for the object of the verb.
_ENDS_IN_A_PLURAL = compile_pattern(r"\b(?!this|us\b|\w+ss\b)\w+s$")
# Matches a noun for a text, such as "essay" or "essays", and leaves out the s of the plural.
_TEXT_NOUN_OR_PLURAL = compile_pattern(
    TEXT_NOUN.removesuffix(r"\b") + r"(?=s?\b)|\bstories\b|\bsummaries\b"
)
# Matches a word that attaches a phrase to a noun: "for", "announcing".
_OPENS_A_PHRASE = compile_pattern(any_of("about on for to from regarding \\w{3,}ing"))
# Matches a word that introduces a topic: "about", "why", "explaining".
_OPENS_A_TOPIC = compile_pattern(
    any_of("about on regarding against why how what whether (?!following)\\w{3,}ing")
)


class _Attachment(NamedTuple):
    """How a demand is attached to its request.

    In "Describe green tea in two sentences", `verb_object` is " green tea" and `link` is " in ".
    """

    verb_object: str
    link: str
    is_manner: bool  # the demand says how to do the work, and does not describe a noun


def decide_request_scope(context: DemandContext, request: RequestClause) -> Scope:
    """Return the scope of a demand, given the last request before it in its sentence.

    `request.rest` must end where the demand starts.
    """
    demand = context.demand
    attachment = _parse_attachment(request)
    if context.answer.is_code:
        limits_the_code = attachment.is_manner and demand.is_maximum and demand.counts("lines")
        return "whole" if limits_the_code else "other"
    if context.is_part_named_in(request.rest):
        return "other"

    is_message = bool(_MESSAGE_VERB.search(request.opening))
    says_how_long = attachment.is_manner and demand.is_length
    if RULE_WORD.search(attachment.verb_object):
        # "Explain why pins must be long in 2 sentences" may limit the explanation.
        may_limit_the_answer = says_how_long and not request.creates and not is_message
        return "unsure" if may_limit_the_answer else "other"
    if is_message and not says_how_long:  # "Ask the supplier for the data in JSON"
        return "unsure" if demand.category == "vocabulary" else "other"

    if demand.category == "size":
        return _decide_size_scope(context, request, attachment)
    return _decide_non_size_scope(context, request, attachment.verb_object)


def _parse_attachment(request: RequestClause) -> _Attachment:
    rest = request.rest
    if manner_link := _MANNER_LINK.search(rest):
        return _Attachment(rest[: manner_link.start()], manner_link[0], is_manner=True)
    if _RESIZE_VERB.search(request.opening) and rest.endswith(" to "):
        return _Attachment(rest.removesuffix(" to "), " to ", is_manner=True)
    if attribute_link := _ATTRIBUTE_LINK.search(rest):
        return _Attachment(rest[: attribute_link.start()], attribute_link[0], is_manner=False)
    return _Attachment(rest, "", is_manner=False)


def _decide_size_scope(
    context: DemandContext, request: RequestClause, attachment: _Attachment
) -> Scope:
    demand = context.demand
    if demand.is_length and context.answer.has_follow_up:
        # "Summarise the meeting in 3 sentences, then list the action items"
        return "other" if context.in_request_sentence else "unsure"
    if _START_OF_THE_OBJECT.search(request.rest) and not attachment.is_manner:
        # "Write a 3-line poem" gives the size of the answer, but "Cut 3 lines" does not.
        return "whole" if request.creates else "other"
    if demand.is_length and context.answer.is_several_items:
        follows_a_plural = attachment.verb_object.endswith("s")  # "5 taglines in under 8 words"
        return "unsure" if attachment.is_manner and not follows_a_plural else "other"

    if attachment.is_manner:
        measures_something_else = context.after.startswith(" of ") and not context.ends_clause
        # "Write a post about how to brew coffee in under 150 words"
        may_belong_to_the_topic = request.creates and "how to" in attachment.verb_object
        return "unsure" if measures_something_else or may_belong_to_the_topic else "whole"

    # "Summarise the call under 50 words" limits the answer.
    # "Review this change of 400 lines" describes the material.
    is_bare_maximum = attachment.link == " " and demand.is_maximum
    if not request.creates and not is_bare_maximum:
        return "other"
    return _decide_attribute_scope(context, attachment.verb_object)


def _decide_attribute_scope(context: DemandContext, verb_object: str) -> Scope:
    """Return the scope of a size that describes the noun before it.

    That noun is the answer in "an essay of 500 words", but not in "a prize for essays of 500 words".
    """
    demand = context.demand
    is_word_limit = demand.counts("words") and (demand.is_maximum or demand.is_minimum)
    is_char_limit = demand.counts("chars") and demand.is_maximum
    is_typical_limit = is_word_limit or is_char_limit

    follows_a_size_or_article = verb_object.endswith((SIZE_PLACEHOLDER, " a", " an"))
    if follows_a_size_or_article or STATEMENT_VERB.search(verb_object):
        return "other"

    has_subclause = SUBORDINATOR.search(verb_object)
    names_only_the_answer = not has_subclause and not _OPENS_A_PHRASE.search(verb_object)
    if names_only_the_answer:
        return "whole" if is_typical_limit or context.ends_clause else "unsure"
    if _names_another_text(verb_object, context.answer) or demand.counts("lines"):
        return "other"
    # A plural could have the size, unless "that is" points back to the answer.
    if _ENDS_IN_A_PLURAL.search(verb_object) and not _ENDS_IN_IS.search(context.before):
        return "unsure"
    return "whole" if is_typical_limit and not has_subclause else "unsure"


def _decide_non_size_scope(
    context: DemandContext, request: RequestClause, verb_object: str
) -> Scope:
    """Return the scope of a demand on vocabulary or form."""
    is_form = context.demand.category == "form"
    names_another_text = _names_another_text(verb_object, context.answer)
    has_topic = _OPENS_A_TOPIC.search(verb_object)
    has_subclause = SUBORDINATOR.search(verb_object) or STATEMENT_VERB.search(verb_object)

    if _TOPIC_LINK.search(request.rest):
        return "other"  # "Write a guide on avoiding exclamation marks"
    if is_form and has_subclause:
        return "other"  # "Explain why the logs are in JSON"
    if request.creates and names_another_text and has_topic:
        return "other"  # "Write a post about emails with no commas"
    in_relative_clause = _ENDS_IN_A_RELATIVE_PRONOUN.search(request.rest)
    if in_relative_clause and (names_another_text or not request.creates):
        return "other"  # "Reply to the review that mentions 'cold food'"

    if context.demand.is_json:
        if has_topic:
            return "other" if request.creates else "unsure"
        has_no_object = not verb_object.strip()
        return "whole" if has_no_object or DATA_VERB.search(request.opening) else "unsure"

    may_belong_to_the_topic = is_form and has_topic and not context.ends_clause
    return "unsure" if has_subclause or may_belong_to_the_topic else "whole"


def _names_another_text(verb_object: str, answer: ExpectedAnswer) -> bool:
    """Return whether the object names a text besides the answer, as "a reply to a review" does."""
    nouns = _TEXT_NOUN_OR_PLURAL.findall(verb_object.lower())
    return any(answer.object_words.isdisjoint({noun, f"{noun}s"}) for noun in nouns)
