"""Reword one sentence at a time. Given several, a small model mixes up their facts."""

from itertools import pairwise

import regex
from rapidfuzz.distance import Indel

from reflection_graph import text
from reflection_graph.judging.unsourced import SourceFacts
from reflection_graph.markup import Span
from reflection_graph.models.base import Request, Steering
from reflection_graph.prompts import joined
from reflection_graph.situation import Situation
from reflection_graph.state import FaultyPart, Judgement
from reflection_graph.strategies.mend import Mend, span_of
from reflection_graph.strategies.requests import steering
from reflection_graph.strategies.rewording import Job, Reworder, Sentences
from reflection_graph.strategies.shorten import Shorten

SPARE_TOKENS = 30  # beyond the length of the old sentence
MOST_EXCESS = 0.65  # with a larger share of the text to cut, a rewrite is tried first


def tokens_at_most(sentence: str) -> int:
    """A generous estimate, at three bytes a token."""
    return len(sentence.encode(errors="replace")) // 3


class OneSentenceReworder(Reworder):
    """Shows the sentence without the text around it, as reading is most of a small model's cost."""

    sentences_a_request = 1

    def shows_sources(self, jobs: list[tuple[str, Job]]) -> bool:
        return any(job.needs_sources for _, job in jobs)

    def question(self, situation: Situation, jobs: list[tuple[str, Job]]) -> Request:
        ((sentence, job),) = jobs
        instruction = f"{job.instruction} {situation.settings.prompts.one_sentence}"
        return Request(
            [("user", f"{instruction}\nSentence: {sentence}\n{job.note}".strip())],
            max_tokens=tokens_at_most(sentence) + SPARE_TOKENS,
            steering=Steering(banned="\n" + steering(situation).banned, unsaid=job.unsaid),
        )

    def finished_part(self, reply: str) -> str:
        return " ".join(text.sentences(reply)[:-1])

    def read_unnumbered(self, reply: str, old: Sentences, situation: Situation) -> Sentences:
        return {span: _most_similar_part(reply, sentence) for span, sentence in old.items()}


def _most_similar_part(reply: str, old: str) -> str:
    """The reply's sentence, or two in a row, most like the old one. Any others are remarks."""
    candidates = [line.strip() for line in reply.splitlines()]
    if not old.startswith("|"):  # a table's row is a line, whatever sentences it holds
        by_line = [text.sentences(line) for line in candidates]
        candidates = [sentence for sentences in by_line for sentence in sentences]
        candidates += [" ".join(pair) for sentences in by_line for pair in pairwise(sentences)]
    return max(candidates, key=lambda new: Indel.normalized_similarity(new, old), default="")


class MendBySentence(Mend):
    """Mends wherever it can, since a small model's rewrite would lose much of the user's text."""

    reworder = OneSentenceReworder()
    counts_as_one_call = True

    def attempts_allowed(self, situation: Situation, parts: list[FaultyPart]) -> int:
        return 2 if situation.original else super().attempts_allowed(situation, parts)

    def leaves_other_problems(self, *, must_keep: bool) -> bool:
        return must_keep

    def jobs(self, situation: Situation, parts: list[FaultyPart]) -> dict[Span, Job]:
        """The usual jobs, each with the words that the server is to keep out of the reply.

        For a doubted claim, a job of correcting it from its evidence takes the usual one's place.
        """
        jobs = super().jobs(situation, parts)
        barred_everywhere = steering(situation).unsaid
        facts = None
        for part in parts:
            job = jobs[span_of(part)]
            # `grounded` and the critic may both doubt it, on the same evidence.
            claims = [fault["claim"] for fault in part["faults"] if fault["claim"]]
            if claims and situation.sources:
                facts = facts or SourceFacts(joined(*situation.sources))
                note = _correction_note(claims[0], part, facts)
                job = Job(situation.settings.prompts.correct, note, needs_sources=True)
            unsaid = dict.fromkeys([*_words_to_bar(part, situation), *barred_everywhere])
            jobs[span_of(part)] = job._replace(unsaid=tuple(unsaid))
        return jobs


def _correction_note(claim: Judgement, part: FaultyPart, facts: SourceFacts) -> str:
    """The evidence, with no verdict. Told that a sentence is wrong, a small model only says so too."""
    lines = []
    if new_words := facts.new_words(claim["text"]):
        lines.append(f"Words that the document lacks: {', '.join(new_words)}")
    lines.append(f'The document says: "{claim["evidence"]}"')
    lines += [fault["feedback"] for fault in part["faults"] if not fault["claim"]]
    return "\n".join(lines)


def _words_to_bar(part: FaultyPart, situation: Situation) -> list[str]:
    """The longest word of each unwanted phrase, unless the sentence needs that word elsewhere."""
    draft = situation.best["draft"]
    text_checks = {
        check.name
        for check in situation.checks
        # A phrase's replacement may hold the phrase, so a check that has one bars nothing.
        if check.needs_only_draft and not check.flags_sentences and not check.fix
    }
    spans = sorted({span_of(fault) for fault in part["faults"] if fault["problem"] in text_checks})
    longest = [
        max(text.words(draft[start:end]), key=len, default="").lower() for start, end in spans
    ]
    sentence = text.folded(draft[slice(*part["span"])])
    return [
        word
        for word in dict.fromkeys(longest)
        if word.isalpha() and len(regex.findall(rf"\b{word}", sentence)) <= longest.count(word)
    ]


class ShortenBySentence(Shorten):
    """Cuts sentence by sentence even where much has to go, since a small model cannot count."""

    reworder = OneSentenceReworder()
    counts_as_one_call = True

    def beats_a_rewrite(self, draft: str, excess: float) -> bool:
        return excess <= MOST_EXCESS

    def batches(self, spans: list[Span]) -> list[list[Span]]:
        return [[span] for span in spans]
