"""What a demand is about: the whole answer, something else, or the rules cannot tell.

Two shapes of clause speak of the whole answer. A direction has no word but those for speaking of
the answer ("Keep it under 50 words"). A request names the work ("Describe tea in 2 sentences").
No other shape binds, so a wording that these rules do not know costs a question, not a draft.
"""

from dataclasses import dataclass
from typing import Literal

import regex

from reflection_graph.checks.derive.answer import Answer
from reflection_graph.checks.derive.demands import Demand
from reflection_graph.checks.derive.english import (
    JOINT,
    PART,
    POLITE,
    REQUEST,
    TEXT_NOUN,
    WORD,
    any_of,
    masked,
    pattern,
    requests,
)

About = Literal["whole", "other", "unsure"]
_SIZE, _OTHER = "§", "¤"  # stand for the sentence's other demands
MOST_WORDS_IN_AN_ITEM = 25  # "3 bullets, max 9 words" may be meant for each

# The words of a direction.
_DIRECTING = pattern(
    any_of("""please pls kindly also just only now finally additionally always strictly exactly
    keep keeping kept make making sure ensure be stay stick use using write written respond return
    format formatted give provide include contain contains have has consist fit limit limited cap aim
    try remember need needs want like should must shall can could would will do it it['’]s this that
    there is i i['’]d we you me your the my to of in into as with for at within whole entire total
    overall full all everything thing length long short brief concise simple friendly professional
    formal casual polite warm punchy plain english hard strict very wrap wrapped put cut trim get
    down requirements? constraints? rules? important style tone letters somewhere ideally""")
    + f"|{TEXT_NOUN}"
)
_LAST_ARTICLE = pattern(r"\b(?:with|in|as|is|has) an?(?: hard| strict)? $")
_COMMAND = pattern(
    any_of("keep make ensure stay stick aim try should must shall needs?_to has_to want")
)
_STATEMENT = pattern(
    any_of("""is are was were has have had it['’]s contains uses runs got came says currently
    (?:i|we|they|he|she)_\\w+ed""")
    + r"|^\W*(?!need|limited|capped)\w+ed\b"
)
_WHOLE = pattern(any_of("whole entire total overall altogether"))
_YOUR_ANSWER = pattern(r"\byour (?:entire |whole )?(?:response|answer|reply)\b")
_BINDS_THE_ANSWER = pattern(
    rf"^\W*(?:it|you|(?:the|your) (?:entire )?{TEXT_NOUN}) (?:should|must)\b"
)
_KEEP_IT = pattern(r"\b(?:keep|keeping|make) it\b")
_THE_TEXT = pattern(rf"\b(?:the|your|this) {TEXT_NOUN}")
_A_PART = pattern(rf"\b(?:an?|the|each|every) (?:[\w-]+ )?{PART}")
_ADDS = pattern(
    rf"^{POLITE}"
    + any_of("open start begin end close finish conclude add append spend remove insert lead")
)

# What follows a demand.
_FILLER = any_of("""long total only please overall altogether anywhere somewhere whatsoever throughout
    exactly verbatim at_all in_(?:total|length|it|all|markdown(?:_format)?|(?:plain_)?english)
    of_(?:plain_)?(?:text|prose|code)""")
_CLOSED = pattern(
    rf"^(?: {_FILLER}| (?:in|throughout|for) (?:your|the) (?:entire |whole )?{TEXT_NOUN})*"
    rf"\W*?(?:$|[,;:()–—{_SIZE}{_OTHER}]| - |{any_of('and but or so because since with using like such_as')})"
)
_APIECE = pattern(
    r"^(?: long| or so)? \(?(?:each(?! separated)|per|apiece|a (?:line|day|minute))\b|^, each\.?$"
)
_IN_A_PLACE = pattern(r"^(?: long)? (?:in|for|on|as|of|at|under|within)(?: [\w-]+){1,3}")
_GIVEN_AFTER = pattern(r"^ (?:above|below|ago|earlier|is|are|was|were)\b")
_CONDITION = pattern(any_of("if unless except when whenever where otherwise instead rather either"))

# What precedes it.
_GIVEN_BEFORE = pattern(
    any_of("the this these those following my our their his her its by first last top") + " $"
)
_NAMED = pattern(r"^(?:max\w* )?(?:word|char)")  # "the word limit is 300"
_DENIED = pattern(
    r"(?:\b(?:not|never|no need)\b|n['’]t\b)(?: \w+){0,3} $|\b(?:no|avoid|without|stop) $"
)
_SUPPOSING = pattern(r"^\W*(?:if(?! possible)|unless|when|whenever|for each|for every|in each)\b")
_TOPIC = pattern(any_of("about on regarding against why how what whether \\w{3,}ing"))
_SUBCLAUSE = pattern(
    any_of("""that which who whose why how what where when whether because saying telling asking explaining
    reminding announcing stating noting""")
)
_RULE_TALK = pattern(  # a topic with these words may state a limit of its own
    any_of("""must should shall cannot can['’]t can_(?:be|have|now|only) needs? requir\\w+ allow\\w*
    accepts? supports limit(?:s|ed)? returns responds rejects? exceed\\w* truncat\\w+ bans? banned
    writ(?:e|es|ing|ten) wrote keep(?:s|ing)? typ(?:e|ed|ing) us(?:e|es|ed|ing)(?=\\W*$) say fits?
    stay submit\\w* speak\\w* answering replying describing summari[sz]ing avoiding pitching
    to_(?:answer|reply|respond|describe|explain|summari[sz]e|include|avoid|mention|end|start)
    to_(?:send|cut|shorten|trim|put|give|provide|format)""")
)

# How a request is linked to its demand.
_DIRECT = pattern(r"^(?: me| us)?(?: an?(?: [\w-]+,?){0,2}(?<! of| in| to| for| with))? $")
_MANNER = pattern(r" (?:in|into|as|using)(?: an?| just| only)? $")
_RESIZE = pattern(
    any_of(
        "shorten cut trim reduce condense expand tighten edit rewrite boil get bring summari[sz]e"
    )
)
_QUALITY = pattern(r"(?P<link> (?:that|which)(?: is|['’]s| has| contains)?| of| with(?: an?)?)? $")
_ENDS_IN_A_PLURAL = pattern(r"\b(?!this|us\b|\w+ss\b)\w+s$")
_THAT_IS = pattern(r"(?: is|['’]s) $")
_AS_THE_TOPIC = pattern(any_of("on about against for of to") + " $")
_TEXTS = pattern(TEXT_NOUN.removesuffix(r"\b") + r"(?=s?\b)|\bstories\b|\bsummaries\b")
_PHRASE = pattern(any_of("about on for to from regarding \\w{3,}ing"))
_TO_SOMEONE = pattern(r"\b(?:ask|tell|remind|email|let|invite)\b(?! me| us)")
_GIVES_DATA = pattern(
    any_of(
        "return output give list extract convert turn format provide generate reply respond answer classify summari[sz]e"
    )
)


@dataclass(frozen=True)
class Setting:
    """A demand in its sentence, in which quotations and the other demands are blotted out."""

    demand: Demand
    lead: str
    words: str
    tail: str
    previous: str  # the sentence before
    answer: Answer
    in_request: bool  # this is the sentence that asks for the answer

    @property
    def clause(self) -> str:
        return JOINT.split(self.lead)[-1]

    @property
    def before_clause(self) -> str:
        return self.lead.removesuffix(self.clause)

    @property
    def is_length(self) -> bool:
        """Bullets are counted alike whatever else the answer holds; other sizes are not."""
        return self.demand.sort == "size" and "bullets=" not in self.demand.spec

    def has_part_in(self, words: str) -> bool:
        """The fields and items that a request for JSON names are all inside that JSON."""
        named = self.demand.spec != "json" or not _GIVES_DATA.search(words + self.lead)
        return named and self.answer.has_part_in(words)


def about(
    demand: Demand, others: list[Demand], sentence: str, previous: str, answer: Answer
) -> About:
    signs = list(masked(sentence))
    for other in others:
        if other.start < demand.end and demand.start < other.end:
            continue
        sign = _SIZE if other.sort == "size" else _OTHER
        signs[other.start : other.end] = [sign, *[""] * (other.end - other.start - 1)]
    lead, tail = "".join(signs[: demand.start]), "".join(signs[demand.end :])
    words = "".join(signs[demand.start : demand.end])
    here = Setting(demand, lead, words, tail, masked(previous), answer, sentence == answer.request)
    if _is_hedged(here):
        return "other"
    if demand.sort == "layout":  # its wording is a whole clause, and rare in any other use
        told = _SUBCLAUSE.search(lead) and _RULE_TALK.search(_topic(lead))
        return "other" if told or answer.is_code or _describes(lead) else "whole"
    asked = list(requests(lead))
    opens_the_task = here.in_request and len(asked) == 1 and asked[0].string == here.clause
    if _is_elsewhere(here):
        return "other"
    if not opens_the_task and _is_direction(here.clause, answer):
        return _of_direction(here)
    if _ADDS.search(here.clause) or here.has_part_in(REQUEST.sub("", here.clause)):
        return "other"
    if not asked:
        return "other" if _RULE_TALK.search(lead) or _STATEMENT.search(lead) else "unsure"
    verdict = _of_request(here, asked[-1])
    is_a_later_step = len(asked) > 1 or (answer.request and not here.in_request)
    if (
        verdict == "whole"
        and is_a_later_step
        and demand.sort != "wording"
        and demand.spec != "json"
    ):
        return "unsure"
    return verdict


def _is_hedged(here: Setting) -> bool:
    condition = _CONDITION.search(JOINT.split(here.tail)[0]) or _SUPPOSING.search(here.lead)
    return bool(condition or _DENIED.search(here.clause))


def _is_elsewhere(here: Setting) -> bool:
    """Whether the words next to the demand put it in a part, or in a text that is given."""
    if _APIECE.search(here.tail) or _GIVEN_AFTER.search(here.tail):
        return True
    if (
        here.demand.sort == "size"
        and _GIVEN_BEFORE.search(here.lead)
        and not _NAMED.search(here.words)
    ):
        return not _COMMAND.search(here.clause)  # but "keep this under 50 words"
    place = _IN_A_PLACE.search(here.tail)
    return bool(place and here.demand.spec != "json" and here.has_part_in(place[0]))


def _describes(words: str) -> bool:
    return bool(
        _STATEMENT.search(words) and not _COMMAND.search(words) and not any(requests(words))
    )


def _is_direction(clause: str, answer: Answer) -> bool:
    words = WORD.findall(_LAST_ARTICLE.sub("", clause).lower().lstrip("0123456789.) "))
    names = answer.names - {"a", "an"}
    return all(word in names or _DIRECTING.fullmatch(word) for word in words)


def _topic(lead: str) -> str:
    """The words that are neither the verb of a request nor a direction."""
    clauses = (
        REQUEST.sub("", clause)
        for clause in JOINT.split(lead)
        if not _BINDS_THE_ANSWER.search(clause)
    )
    return " ".join(clause for clause in clauses if not _is_direction(clause, Answer()))


def _of_direction(here: Setting) -> About:
    demand, answer, clause, before = here.demand, here.answer, here.clause, here.before_clause
    topic, commands = _topic(before), bool(_COMMAND.search(clause))
    if _describes(here.lead) or (_describes(before) and not commands and demand.sort == "size"):
        return "other"
    closed = _CLOSED.search(here.tail) or "bullets=" in demand.spec
    if closed and _YOUR_ANSWER.search(clause + here.words):
        return "whole"
    if _RULE_TALK.search(topic) and not _KEEP_IT.search(clause):
        if "-words=" not in demand.spec or before.endswith("and"):
            return "other"
        if clause.strip() != "in":  # "a post on writing well, in under 100 words"
            return "unsure"
    if closed and _WHOLE.search(clause + JOINT.split(here.tail)[0]):
        return "whole"
    if answer.is_code and "lines=" not in demand.spec:
        own_sentence = demand.sort == "wording" and not here.lead
        return "unsure" if own_sentence or "-words=" in demand.spec else "other"
    if demand.sort != "wording" and (verdict := _of_a_part(here, commands)):
        return verdict
    continues_topic = _SUBCLAUSE.search(topic) and regex.search(r"\w and$", before)
    if continues_topic and not commands and (demand.sort != "wording" or "that" in topic):
        return "unsure"
    return "whole" if closed and not (_describes(before) and not commands) else "unsure"


def _of_a_part(here: Setting, commands: bool) -> About | None:
    """A direction that does not name the whole answer may go with the last thing named."""
    answer, spec = here.answer, here.demand.spec
    host = next((part for part in reversed(JOINT.split(here.before_clause)) if part.strip()), "")
    if spec != "json" and (answer.has_part_in(host) or _ADDS.search(host)):
        return "unsure" if commands else "other"
    if here.demand.sort != "size":
        return None
    if answer.has_sequel and here.in_request and not _KEEP_IT.search(here.clause):
        return "other" if here.is_length else "unsure"
    if not here.is_length:
        return (
            "unsure" if _SIZE in here.lead + here.tail and not _CLOSED.search(here.tail) else None
        )
    if answer.is_many:
        return "unsure" if _KEEP_IT.search(here.clause) else "other"
    named = _A_PART.search(here.previous)
    follows_a_part = named and answer.has_part_in(named[0]) and not _THE_TEXT.search(here.clause)
    name, _, number = spec.partition("=")
    small = name == "max-words" and int(number) <= MOST_WORDS_IN_AN_ITEM
    may_be_for_a_part = name != "max-words" or int(number) < 4 * MOST_WORDS_IN_AN_ITEM
    if (follows_a_part and not host and may_be_for_a_part) or (small and _SIZE in here.lead):
        return "unsure"
    return (
        "unsure"
        if answer.has_sequel and (may_be_for_a_part or _THE_TEXT.search(here.clause))
        else None
    )


def _of_request(here: Setting, request: regex.Match[str]) -> About:
    middle = request.string[request.end() :]  # from the verb to the demand
    manner = _MANNER.search(middle)
    if not manner and _RESIZE.search(request[0]):
        manner = regex.search(r" to $", middle)
    subject = middle[: manner.start()] if manner else _QUALITY.sub("", middle, count=1)
    if here.answer.is_code:
        return "whole" if manner and "max-lines=" in here.demand.spec else "other"
    if _RULE_TALK.search(subject) or here.has_part_in(middle):
        explains = manner and not request["make"] and not _TO_SOMEONE.search(request[0])
        return "unsure" if explains and here.is_length and not here.has_part_in(middle) else "other"
    if _TO_SOMEONE.search(request[0]) and not (manner and here.is_length):
        return "other" if here.demand.sort != "wording" else "unsure"
    if here.demand.sort != "size":
        return _of_requested_form(here, request, subject, middle)
    direct = _DIRECT.search(middle)
    if here.is_length and here.answer.has_sequel:
        return "other" if here.in_request else "unsure"
    if direct and not manner:
        return "whole" if request["make"] else "other"
    if here.is_length and here.answer.is_many:
        return "unsure" if manner and not request.string.endswith("s in ") else "other"
    if manner:
        teaches = request["make"] and "how to" in subject
        of_something = here.tail.startswith(" of ") and not _CLOSED.search(here.tail)
        return "unsure" if teaches or of_something else "whole"
    return _of_requested_size(here, request, subject, linked=middle[:-1] != subject)


def _names_another_text(subject: str, answer: Answer) -> bool:
    return any(
        answer.names.isdisjoint({noun, f"{noun}s"}) for noun in _TEXTS.findall(subject.lower())
    )


def _of_requested_size(
    here: Setting, request: regex.Match[str], subject: str, linked: bool
) -> About:
    """ "An essay of 500 words" is the answer; "a contest for essays of 500 words" is not."""
    is_limit = here.demand.spec.startswith(("max-words", "max-chars", "min-words"))
    if subject.endswith(_SIZE) or _STATEMENT.search(subject) or (linked and not request["make"]):
        return "other"
    if not _PHRASE.search(subject) and not _SUBCLAUSE.search(subject):
        if not request["make"] and not here.demand.spec.startswith("max-"):
            return "other"
        return "whole" if is_limit or _CLOSED.search(here.tail) else "unsure"
    if _names_another_text(subject, here.answer) or "lines=" in here.demand.spec:
        return "other"
    if subject.endswith((" a", " an")):  # "a reply to a 3-paragraph complaint"
        return "other"
    if _ENDS_IN_A_PLURAL.search(subject) and not _THAT_IS.search(here.lead):
        return "unsure"
    return "whole" if is_limit and not _SUBCLAUSE.search(subject) else "unsure"


def _of_requested_form(
    here: Setting, request: regex.Match[str], subject: str, middle: str
) -> About:
    makes, spec = request["make"], here.demand.spec
    relative = regex.search(r" (?:that|which|who) $", middle)
    another = _names_another_text(subject, here.answer)
    if _AS_THE_TOPIC.search(middle):
        return "other"
    if (relative and (another or not makes)) or (makes and another and _TOPIC.search(subject)):
        return "other"
    if here.demand.sort == "form" and (_STATEMENT.search(subject) or _SUBCLAUSE.search(subject)):
        return "other"
    if spec == "json":
        if _TOPIC.search(subject.replace("following", "")):
            return "other" if makes else "unsure"
        return "whole" if _GIVES_DATA.search(request[0]) or not subject.strip() else "unsure"
    in_the_topic = (
        here.demand.sort == "form" and _TOPIC.search(subject) and not _CLOSED.search(here.tail)
    )
    return (
        "unsure"
        if in_the_topic or _SUBCLAUSE.search(subject) or _STATEMENT.search(subject)
        else "whole"
    )
