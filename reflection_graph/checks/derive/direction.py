"""A direction has no word but those for speaking of the answer: "Keep it under 50 words"."""

from reflection_graph.checks.derive.answer import Answer
from reflection_graph.checks.derive.english import (
    JOINT,
    PART,
    REQUEST,
    TEXT_NOUN,
    WORD,
    any_of,
    pattern,
    requests,
)
from reflection_graph.checks.derive.place import (
    ADDS,
    COMMAND,
    RULE_TALK,
    SIZE,
    SUBCLAUSE,
    About,
    Place,
    describes,
)

# The most that a headline, a bullet or a call to action is likely to be allowed.
_SIZE_OF_A_PART = {"words": 30, "chars": 160, "sentences": 2, "paragraphs": 1, "lines": 2}

_DIRECTING = pattern(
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
_LAST_ARTICLE = pattern(r"\b(?:with|in|as|is|has) an?(?: hard| strict)? $")
_WHOLE = pattern(any_of("whole entire total overall altogether"))
_YOUR_ANSWER = pattern(r"\byour (?:entire |whole )?(?:response|answer|reply)\b")
_BINDS_THE_ANSWER = pattern(
    rf"^\W*(?:it|you|(?:the|your) (?:entire )?{TEXT_NOUN}) (?:should|must)\b"
)
_KEEP_IT = pattern(r"\b(?:keep|keeping|make) it\b")
_THE_TEXT = pattern(rf"\b(?:the|your|this) {TEXT_NOUN}")
_A_PART = pattern(rf"\b(?:an?|the|each|every) (?:[\w-]+ )?{PART}")
_IN_A_PART = pattern(r"^\W*(?:in|for|on|at|within) [^,]+,")
_RUNS_ON = pattern(r"\w and$")


def is_direction(clause: str, answer: Answer) -> bool:
    words = WORD.findall(_LAST_ARTICLE.sub("", clause).lower().lstrip("0123456789.) "))
    names = answer.names - {"a", "an"}
    return all(word in names or _DIRECTING.fullmatch(word) for word in words)


def topic_of(lead: str) -> str:
    """The words that are neither the verb of a request nor a direction."""
    clauses = [clause for clause in JOINT.split(lead) if not _BINDS_THE_ANSWER.search(clause)]
    rests = [REQUEST.sub("", clause) for clause in clauses]
    return " ".join(rest for rest in rests if not is_direction(rest, Answer()))


def about(here: Place) -> About:
    """A direction is about the answer, unless it goes with something that was named before it."""
    if describes(here.lead):
        return "other"
    closed = here.is_closed or here.counts("bullets")
    if closed and _YOUR_ANSWER.search(here.clause + here.words):
        return "whole"
    if verdict := _goes_with_the_topic(here):
        return verdict
    if closed and _WHOLE.search(here.clause + JOINT.split(here.tail)[0]):
        return "whole"
    if here.answer.is_code and not here.counts("lines"):
        own_sentence = here.demand.sort == "wording" and not here.lead
        return "unsure" if own_sentence or here.counts("words") else "other"
    return (
        _goes_with_a_part(here) or _limits_one_of_several(here) or ("whole" if closed else "unsure")
    )


def _goes_with_the_topic(here: Place) -> About | None:
    """As in "Explain that passwords must be long and contain no commas"."""
    before, topic = here.before_clause, topic_of(here.before_clause)
    if _KEEP_IT.search(here.clause):
        return None
    if RULE_TALK.search(topic):
        if not here.counts("words") or before.endswith("and"):
            return "other"
        return None if here.clause.strip() == "in" else "unsure"
    if COMMAND.search(here.clause):
        return None
    in_background = here.previous in here.answer.background and not here.in_request
    if in_background and describes(here.previous) and here.is_length:
        return "unsure"  # "The form has a box. Maximum 500 characters. Write its label."
    if describes(before):
        return "other" if here.demand.sort == "size" else "unsure"
    sized = next((clause for clause in JOINT.split(before) if SIZE in clause), "")
    if not is_direction(sized, here.answer) and not (
        COMMAND.search(sized) or any(requests(before))
    ):
        return "unsure"  # "Usernames max 30 characters, all lowercase"
    runs_on = SUBCLAUSE.search(topic) and _RUNS_ON.search(before)
    return "unsure" if runs_on and (here.demand.sort != "wording" or "that" in topic) else None


def _goes_with_a_part(here: Place) -> About | None:
    """As in "Add a subject line, under 50 characters"."""
    opening = _IN_A_PART.search(here.lead)
    if opening and here.has_part_in(opening[0]):
        return "other"
    if here.demand.sort == "wording" or here.demand.spec == "json":
        return None
    clauses = [clause for clause in JOINT.split(here.before_clause) if clause.strip()]
    if clauses and (here.has_part_in(clauses[-1]) or ADDS.search(clauses[-1])):
        if not COMMAND.search(here.clause):
            return "other"
        return "unsure" if _fits_a_part(here) or not here.is_length else None
    named = _A_PART.search(here.previous)
    follows_a_part = named and here.has_part_in(named[0]) and not clauses
    return (
        "unsure"
        if follows_a_part and _fits_a_part(here) and not _THE_TEXT.search(here.clause)
        else None
    )


def _limits_one_of_several(here: Place) -> About | None:
    """As in "Give me 5 taglines. Max 8 words", or "3 bullets, max 9 words"."""
    answer, says_it = here.answer, _KEEP_IT.search(here.clause)
    if not here.is_length:
        one_of_two = here.counts("bullets") and SIZE in here.lead + here.tail and not here.is_closed
        return "unsure" if one_of_two else None
    if answer.is_many or (answer.has_sequel and here.in_request):
        return "unsure" if says_it else "other"
    if answer.has_sequel and (_fits_a_part(here) or _THE_TEXT.search(here.clause)):
        return "unsure"
    return "unsure" if SIZE in here.lead and here.counts("words") and _fits_a_part(here) else None


def _fits_a_part(here: Place) -> bool:
    number = here.demand.spec.partition("=")[2]
    return any(here.counts(unit) and int(number) <= most for unit, most in _SIZE_OF_A_PART.items())
