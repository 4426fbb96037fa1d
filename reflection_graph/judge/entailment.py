"""`grounded=nli`: an encoder reads each claim beside the passages that have most of its words."""

from statistics import fmean
from typing import NamedTuple

from reflection_graph.concurrency import in_thread
from reflection_graph.documents import text
from reflection_graph.findings import Finding, as_doubt
from reflection_graph.judge.claims import Claim
from reflection_graph.judge.evidence import Evidence
from reflection_graph.judge.judgements import (
    ASSERTS_NOTHING,
    UNSURE_OF_SUPPORT,
    graded,
    may_be_courtesy,
    on_claim,
    probability,
)
from reflection_graph.judge.sources import JudgeSources
from reflection_graph.models.encoder import Inference, load_encoder
from reflection_graph.settings.resolved import Settings

# These were chosen for the default encoder, on the tuning half of the benchmark.
# So many words of the sources stand beside a claim, until it is supported. The first look is at one
# passage, as its neighbours may distract the encoder even from a sentence that was copied.
LOOKS = (1, 70, 170)
NEW_WORD_PENALTY = 1.0  # in log-odds, for each word of a claim that no source has
MOST_NEW_WORDS = 5  # with more, no look is likely to pass a claim, so it gets only that at 70 words
SUPPORT_BIAS = 1.0
SUPPORT_SCALE = 0.3  # the encoder is far surer than it has reason to be
TOO_LONG = "It is too long for the encoder, so read it yourself."
# A claim's new words then make it a fault or a doubt.
_NO_PREMISE = Inference(support=-3.0, consistency=0.0)
# What follows from one of these asserts nothing.
_COURTESIES = """
Hello! Hi there! Good morning. Sure! Have a nice day! I hope this helps.
Dear customer,
Dear Sir or Madam,
Thank you for writing to us, and for your message, question and email.
Thank you for your patience and understanding. Thanks for getting in touch and reaching out.
We are sorry for the trouble. I apologise for the confusion and inconvenience.
Please let us know if you have any other questions. Let me know if you have any other questions.
Let me know if you need anything else. Is there anything else I can help with?
Kind regards,
Best regards,
Best wishes,
Yours sincerely,
Here is a summary. Here is the answer. Here are the steps.
"""
SURE_COURTESY = 3.0  # in log-odds


class _Reading(NamedTuple):
    looks: list[Inference]
    new_words: int

    @property
    def chance(self) -> float:
        """One look may show support. If none does, all of them say whether it is contradicted."""
        support = max(look.support for look in self.looks) - NEW_WORD_PENALTY * self.new_words
        score = SUPPORT_SCALE * (support - SUPPORT_BIAS)
        if score < 0:
            score = min(score, fmean(look.consistency for look in self.looks))
        return probability(score)

    def wants_look(self, words: int) -> bool:
        if self.new_words > MOST_NEW_WORDS:
            return words == LOOKS[1]
        return not self.looks or self.chance < 0.5


class EncoderJudge:
    def __init__(self, source: str, settings: Settings) -> None:
        self._source = source
        self._settings = settings

    async def judge_support(self, claims: list[Claim], sources: JudgeSources) -> list[Finding]:
        return await in_thread(self._judge, claims, sources)

    def _judge(self, claims: list[Claim], sources: JudgeSources) -> list[Finding]:
        encoder = load_encoder(self._source)
        readings = self._read([x for x in claims if encoder.can_read(x.alone)], sources)
        unsupported = [x for x in readings if readings[x].chance < self._settings.threshold]
        courtesies = self._find_courtesies(unsupported)
        findings: list[Finding] = []
        for claim in claims:
            found = on_claim("grounded", claim, sources, passed=True)
            if claim in courtesies:
                findings.append({**found, "message": ASSERTS_NOTHING})
            elif claim in readings:
                findings.append(
                    self._graded(found, readings[claim], sources.facts.lacks(claim.unnumbered))
                )
            else:
                findings.append(as_doubt(found, TOO_LONG))
        return findings

    def _read(self, claims: list[Claim], sources: JudgeSources) -> dict[Claim, _Reading]:
        readings = {x: _Reading([], len(sources.facts.new_words(x.alone))) for x in claims}
        for words in LOOKS:
            wanting = [claim for claim in claims if readings[claim].wants_look(words)]
            inferences = self._infer({x: sources.covering(x.alone, words) for x in wanting})
            for claim, inference in inferences.items():
                readings[claim].looks.append(inference)
        return readings

    def _find_courtesies(self, claims: list[Claim]) -> set[Claim]:
        premises = {}
        for claim in filter(may_be_courtesy, claims):
            words = text.words(claim.text)
            name = " ".join(filter(str.istitle, words[1:])) if len(words) <= 3 else ""
            stock = Evidence([_COURTESIES, f"Hello {name}!\nHi {name}!\nDear {name},"])
            premises[claim] = stock.nearest(claim.text)
        return {x for x, y in self._infer(premises).items() if y.support >= SURE_COURTESY}

    def _infer(self, premises: dict[Claim, str]) -> dict[Claim, Inference]:
        pairs = {claim: (premise, claim.alone) for claim, premise in premises.items()}
        inferences = load_encoder(self._source).infer([x for x in pairs.values() if x[0]])
        return {claim: inferences.get(pair, _NO_PREMISE) for claim, pair in pairs.items()}

    def _graded(self, found: Finding, reading: _Reading, unsourced: list[str]) -> Finding:
        """An encoder cannot tell whether a new value follows from others, so that is a doubt at best."""
        note = f"No source has {', '.join(unsourced)}." if unsourced else ""
        found = {**found, "message": note}
        found = graded(found, reading.chance, self._settings, note or UNSURE_OF_SUPPORT)
        return as_doubt(found, note) if unsourced and found["status"] == "pass" else found
