"""What a demand is about: the whole answer, something else, or the rules cannot tell.

Only two shapes of clause speak of the whole answer: a `direction` and a `request`. No other shape
binds, so a wording that these rules do not know costs a question, not a draft.
"""

from reflection_graph.checks.derive import direction, request
from reflection_graph.checks.derive.english import (
    JOINT,
    REQUEST,
    any_of,
    pattern,
    requests,
)
from reflection_graph.checks.derive.place import (
    ADDS,
    COMMAND,
    RULE_TALK,
    STATEMENT,
    SUBCLAUSE,
    About,
    Place,
    describes,
)

_APIECE = pattern(
    r"^(?: long| or so)? \(?(?:each(?! separated)|per|apiece|a (?:line|day|minute))\b|^, each\.?$"
)
_IN_A_PLACE = pattern(r"^(?: long)? (?:in|for|on|as|of|at|under|within)(?: [\w-]+){1,3}")
_GIVEN_AFTER = pattern(r"^ (?:above|below|ago|earlier|is|are|was|were)\b")
_GIVEN_BEFORE = pattern(
    any_of("the this these those following my our their his her its by first last top")
    + "(?: new| old| current| existing| attached)? $"
)
_NAMED = pattern(r"^(?:max\w* )?(?:word|char)")  # "the word limit is 300"
_CONDITION = pattern(any_of("if unless except when whenever where otherwise instead rather either"))
_DENIED = pattern(
    r"(?:\b(?:not|never|no need)\b|n['’]t\b)(?: \w+){0,3} $|\b(?:no|avoid|without|stop) $"
)
_SUPPOSING = pattern(r"^\W*(?:if(?! possible)|unless|when|whenever|for each|for every|in each)\b")


def about(here: Place) -> About:
    if _is_hedged(here):
        return "other"
    if here.demand.sort == "layout":  # its wording is a whole clause, and rare in any other use
        reported = SUBCLAUSE.search(here.lead) and RULE_TALK.search(direction.topic_of(here.lead))
        return "other" if reported or here.answer.is_code or describes(here.lead) else "whole"
    if _is_elsewhere(here):
        return "other"
    asked = list(requests(here.lead))
    opens_the_task = here.in_request and len(asked) == 1 and asked[0].string == here.clause
    if not opens_the_task and direction.is_direction(here.clause, here.answer):
        return direction.about(here)
    if ADDS.search(here.clause) or here.has_part_in(REQUEST.sub("", here.clause)):
        return "other"
    if not asked:
        return "other" if RULE_TALK.search(here.lead) or STATEMENT.search(here.lead) else "unsure"
    verdict = request.about(here, asked[-1])
    # "Write a newsletter. Describe the sale in one sentence."
    is_one_step = len(asked) > 1 or (here.answer.request and not here.in_request)
    may_be_narrower = here.demand.sort != "wording" and here.demand.spec != "json"
    return "unsure" if verdict == "whole" and is_one_step and may_be_narrower else verdict


def _is_hedged(here: Place) -> bool:
    condition = _CONDITION.search(JOINT.split(here.tail)[0]) or _SUPPOSING.search(here.lead)
    return bool(condition or _DENIED.search(here.clause))


def _is_elsewhere(here: Place) -> bool:
    """Whether the words next to the demand put it in a part, or in a text that is given."""
    if _APIECE.search(here.tail) or _GIVEN_AFTER.search(here.tail):
        return True
    given = _GIVEN_BEFORE.search(here.lead) and not _NAMED.search(here.words)
    if given and here.demand.sort == "size":
        return not COMMAND.search(here.clause)  # but "keep this under 50 words"
    place = _IN_A_PLACE.search(here.tail)
    return bool(place and here.demand.spec != "json" and here.has_part_in(place[0]))
