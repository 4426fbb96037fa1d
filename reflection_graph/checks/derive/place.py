"""A demand in its sentence, and the signs in its neighbours that every shape of clause reads."""

from dataclasses import dataclass
from typing import Literal, Self

from reflection_graph.checks.derive.answer import Answer
from reflection_graph.checks.derive.demands import Demand
from reflection_graph.checks.derive.english import (
    JOINT,
    POLITE,
    TEXT_NOUN,
    any_of,
    masked,
    pattern,
    requests,
)

About = Literal["whole", "other", "unsure"]
SIZE, OTHER = "§", "¤"  # stand for the sentence's other demands

COMMAND = pattern(
    any_of("keep make ensure stay stick aim try should must shall needs?_to has_to want")
)
STATEMENT = pattern(
    any_of("""is are was were has have had it['’]s contains uses runs got came says currently
    (?:i|we|they|he|she)_\\w+ed""")
    + r"|^\W*(?!need|limited|capped)\w+ed\b"
)
ADDS = pattern(
    rf"^{POLITE}"
    + any_of("open start begin end close finish conclude add append spend remove insert lead")
)
SUBCLAUSE = pattern(
    any_of("""that which who whose why how what where when whether because saying telling asking explaining
    reminding announcing stating noting""")
)
RULE_TALK = pattern(  # a topic with these words may state a limit of its own
    any_of("""must should shall cannot can['’]t can_(?:be|have|now|only) (?<!i_|we_)needs? requir\\w+ allow\\w*
    accepts? supports limit(?:s|ed)? returns responds rejects? exceed\\w* truncat\\w+ bans? banned
    writ(?:e|es|ing|ten) wrote keep(?:s|ing)? typ(?:e|ed|ing) us(?:e|es|ed|ing)(?=\\W*$) say
    stay submit\\w* speak\\w* answering replying describing summari[sz]ing avoiding pitching
    to_(?:answer|reply|respond|describe|explain|summari[sz]e|include|avoid|mention|end|start)
    to_(?:send|cut|shorten|trim|put|give|provide|format)""")
)
GIVES_DATA = pattern(
    any_of(
        "return output give list extract convert turn format provide generate reply respond answer classify summari[sz]e"
    )
)
_FILLER = any_of("""long total only please overall altogether anywhere somewhere whatsoever throughout
    exactly verbatim at_all in_(?:total|length|it|all|markdown(?:_format)?|(?:plain_)?english)
    of_(?:plain_)?(?:text|prose|code)""")
CLOSED = pattern(  # nothing follows the demand that could narrow it
    rf"^(?: {_FILLER}| (?:in|throughout|for) (?:your|the) (?:entire |whole )?{TEXT_NOUN})*"
    rf"\W*?(?:$|[,;:()–—{SIZE}{OTHER}]| - |{any_of('and but or so because since with using like such_as')})"
)


@dataclass(frozen=True)
class Place:
    """In `lead` and `tail`, quotations are blotted out and each other demand is one sign."""

    demand: Demand
    lead: str
    words: str
    tail: str
    previous: str  # the sentence before
    answer: Answer
    in_request: bool  # this is the sentence that asks for the answer

    @classmethod
    def of(
        cls, demand: Demand, others: list[Demand], sentence: str, previous: str, answer: Answer
    ) -> Self:
        signs = list(masked(sentence))
        for other in others:
            if other.end <= demand.start or demand.end <= other.start:
                signs[other.start : other.end] = [""] * (other.end - other.start)
                signs[other.start] = SIZE if other.sort == "size" else OTHER
        lead, tail = "".join(signs[: demand.start]), "".join(signs[demand.end :])
        words = "".join(signs[demand.start : demand.end])
        return cls(demand, lead, words, tail, masked(previous), answer, sentence == answer.request)

    @property
    def clause(self) -> str:
        """The demand's own clause, up to the demand."""
        return JOINT.split(self.lead)[-1]

    @property
    def before_clause(self) -> str:
        return self.lead.removesuffix(self.clause)

    @property
    def is_closed(self) -> bool:
        return bool(CLOSED.search(self.tail))

    @property
    def is_length(self) -> bool:
        """Bullets are counted alike whatever else the answer holds; other sizes are not."""
        return self.demand.sort == "size" and not self.counts("bullets")

    def counts(self, unit: str) -> bool:
        return self.demand.spec.partition("=")[0].endswith(unit)

    def has_part_in(self, words: str) -> bool:
        """The fields and items that a request for JSON names are all inside that JSON."""
        inside = self.demand.spec == "json" and GIVES_DATA.search(self.lead)
        return not inside and self.answer.has_part_in(words)


def describes(words: str) -> bool:
    """Whether the words state a fact and ask for nothing."""
    return bool(STATEMENT.search(words)) and not (COMMAND.search(words) or any(requests(words)))
