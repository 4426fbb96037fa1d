"""The words around a demand, and the cues in them that `scope`, `direction` and `request` share."""

from dataclasses import dataclass
from typing import Literal, Self

from reflection_graph.checks.derive.answer import ExpectedAnswer
from reflection_graph.checks.derive.demands import Demand
from reflection_graph.checks.derive.english import (
    BEFORE_THE_VERB,
    TEXT_NOUN,
    any_of,
    compile_pattern,
    find_requests,
    mask_quotations,
    split_clauses,
)

# A demand applies to the whole answer or to something else, or the rules cannot tell which.
Scope = Literal["whole", "other", "unsure"]

# In the context of one demand, each other demand of the sentence is replaced by one of these.
SIZE_PLACEHOLDER = "§"
_NON_SIZE_PLACEHOLDER = "¤"

# These verbs tell the writer what to do.
COMMAND_VERB = compile_pattern(
    any_of("keep make ensure stay stick aim try should must shall needs?_to has_to want")
)
# These verbs state a fact: "it has", "we deleted", or "Removed" as the first word.
STATEMENT_VERB = compile_pattern(
    any_of("""is are was were has have had it['’]s contains uses runs got came says currently
    (?:i|we|they|he|she)_\\w+ed""")
    + r"|^\W*(?!need|limited|capped)\w+ed\b"
)
# Matches the start of a clause that deals with one part of the answer: "Open", "Please add".
EDITS_A_PART = compile_pattern(
    rf"^{BEFORE_THE_VERB}"
    + any_of("open start begin end close finish conclude add append spend remove insert lead")
)
# These words open a subordinate clause.
SUBORDINATOR = compile_pattern(
    any_of("""that which who whose why how what where when whether because saying telling asking explaining
    reminding announcing stating noting""")
)
# A topic with one of these words may state a rule of its own: "usernames must be lowercase".
RULE_WORD = compile_pattern(
    any_of("""must should shall cannot can['’]t can_(?:be|have|now|only) (?<!i_|we_)needs? requir\\w+ allow\\w*
    accepts? supports limit(?:s|ed)? returns responds rejects? exceed\\w* truncat\\w+ bans? banned
    writ(?:e|es|ing|ten) wrote keep(?:s|ing)? typ(?:e|ed|ing) us(?:e|es|ed|ing)(?=\\W*$) say
    stay submit\\w* speak\\w* answering replying describing summari[sz]ing avoiding pitching
    to_(?:answer|reply|respond|describe|explain|summari[sz]e|include|avoid|mention|end|start)
    to_(?:send|cut|shorten|trim|put|give|provide|format)""")
)
# These verbs can ask for data.
DATA_VERB = compile_pattern(
    any_of("""return output give list extract convert turn format provide generate reply respond
    answer classify summari[sz]e""")
)
# These words can follow a demand without changing what it applies to.
_FILLER = any_of("""long total only please overall altogether anywhere somewhere whatsoever throughout
    exactly verbatim at_all in_(?:total|length|it|all|markdown(?:_format)?|(?:plain_)?english)
    of_(?:plain_)?(?:text|prose|code)""")
# Matches the end of a clause, after any fillers: ".", " in total, and", " in your response".
_END_OF_CLAUSE = compile_pattern(
    rf"^(?: {_FILLER}| (?:in|throughout|for) (?:your|the) (?:entire |whole )?{TEXT_NOUN})*"
    rf"\W*?(?:$|[,;:()–—{SIZE_PLACEHOLDER}{_NON_SIZE_PLACEHOLDER}]| - "
    rf"|{any_of('and but or so because since with using like such_as')})"
)


@dataclass(frozen=True)
class DemandContext:
    """A demand with the text around it, in which quotations and other demands are hidden.

    For the second demand of "Give 3 bullets, and keep it under 50 words in total.", `before` is
    "Give §, and keep it ", `wording` is "under 50 words" and `after` is " in total.".
    """

    demand: Demand
    before: str
    wording: str
    after: str
    previous_sentence: str
    answer: ExpectedAnswer
    in_request_sentence: bool  # the demand stands in the sentence that asks for the answer

    @classmethod
    def build(
        cls,
        demand: Demand,
        sentence_demands: list[Demand],
        sentence: str,
        previous_sentence: str,
        answer: ExpectedAnswer,
    ) -> Self:
        # Hidden characters become empty strings, so that the spans of the demands stay valid.
        characters = list(mask_quotations(sentence))
        for other in sentence_demands:
            if other.overlaps(demand):
                continue
            characters[other.start : other.end] = [""] * (other.end - other.start)
            is_size = other.category == "size"
            characters[other.start] = SIZE_PLACEHOLDER if is_size else _NON_SIZE_PLACEHOLDER
        return cls(
            demand=demand,
            before="".join(characters[: demand.start]),
            wording="".join(characters[demand.start : demand.end]),
            after="".join(characters[demand.end :]),
            previous_sentence=mask_quotations(previous_sentence),
            answer=answer,
            in_request_sentence=sentence == answer.request_sentence,
        )

    @property
    def clause(self) -> str:
        """The demand's own clause, up to the demand."""
        return split_clauses(self.before)[-1]

    @property
    def earlier_clauses(self) -> str:
        """The sentence up to the demand's own clause."""
        return self.before.removesuffix(self.clause)

    @property
    def ends_clause(self) -> bool:
        """Whether nothing follows the demand that could narrow it, as "on cost" would."""
        return bool(_END_OF_CLAUSE.search(self.after))

    def is_part_named_in(self, text: str) -> bool:
        """Return whether the text names a part of the answer that the demand could apply to."""
        # The fields and items that a request for JSON names are all inside that JSON.
        if self.demand.is_json and DATA_VERB.search(self.before):
            return False
        return self.answer.is_part_named_in(text)


def is_statement(text: str) -> bool:
    """Return whether the text states a fact and asks for nothing."""
    if not STATEMENT_VERB.search(text):
        return False
    return not COMMAND_VERB.search(text) and not find_requests(text)
