"""Work missing phrases into one sentence. Shown a whole draft, a small model only copies it."""

from collections import Counter

import regex

from reflection_graph import briefing, policy
from reflection_graph.checks import phrases
from reflection_graph.documents import text
from reflection_graph.documents.kinds import Draft
from reflection_graph.models.base import Ask, Request, Steering
from reflection_graph.prompts import joined, quoted
from reflection_graph.situation import Situation
from reflection_graph.small.rewording import tokens_at_most
from reflection_graph.state import Plan, Round
from reflection_graph.verdict import Verdict
from reflection_graph.writers.base import Strategy
from reflection_graph.writers.requests import steering

MOST_PHRASES = 2
MOST_USES = 4  # of all phrases together
LEAST_WORDS = 4  # of a sentence that is to take in a phrase
TOKENS_A_USE = 50  # beyond the length of the old sentence
# A sentence is never taken across these, so the list, JSON or HTML around it stays as it is.
DELIMITERS = '\n"<>|'
_BETWEEN_DELIMITERS = regex.compile(f"[^{DELIMITERS}]+")
_LIST_OR_HEADING_MARKER = regex.compile(r"\A(?:[-*+•#]+|\d+[.)]) +")


class Patch(Strategy):
    action = "patch"

    def plan(self, situation: Situation) -> Plan | None:
        """Choose the longest sentence that has none of the wanted phrases yet."""
        needs_by_check = {
            check.name: check.steering.needs for check in situation.checks if check.steering.needs
        }
        if not situation.kind.is_running_text:
            return None
        if not policy.can_cure("patch", situation.rounds, needs_by_check):
            return None
        wanted: dict[str, int] = {}
        for name in situation.problems:
            wanted.update(needs_by_check[name])
        draft = situation.best["draft"]
        missing = _missing(Counter(wanted), draft)
        if not 0 < len(missing) <= MOST_PHRASES or missing.total() > MOST_USES:
            return None

        def has_room(sentence: str) -> bool:
            has_a_phrase = any(phrases.count_occurrences(phrase, sentence) for phrase in wanted)
            return len(text.words(sentence)) >= LEAST_WORDS and not has_a_phrase

        sentences = [sentence for run in _text_runs(draft) for sentence in text.sentences(run)]
        longest = max(filter(has_room, sentences), key=len, default=None)
        return Plan(action="patch", part=longest, needs=dict(missing)) if longest else None

    async def write(self, situation: Situation, plan: Plan, ask: Ask) -> Draft:
        sentence = plan["part"]
        missing = Counter(plan["needs"])
        reply = await ask(_request(situation, sentence, missing))
        # With no grammar to hold it, the model may quote its sentence or talk around it.
        runs = _text_runs(reply.text)
        new = min(runs, key=lambda run: _missing(missing, run).total(), default=sentence)
        flaw = reply.flaw
        if reply.cut_off and (finished := _shortest_start_with(missing, new)):
            new = finished
            flaw = None
        around = [part.strip() for part in reply.text.split(new, 1)]
        removed = tuple(part for part in around if text.words(part))
        return Draft(situation.best["draft"].replace(sentence, new, 1), flaw, removed)

    def objection(self, new: Round, before: Situation) -> str | None:
        helped = Verdict.of(new).check_score > before.verdict.check_score
        return None if helped else "The new sentence did not help."


def _text_runs(draft: str) -> list[str]:
    """The stretches of text between delimiters, without a leading marker."""
    runs = (run.strip() for run in _BETWEEN_DELIMITERS.findall(draft))
    return [_LIST_OR_HEADING_MARKER.sub("", run) for run in runs if run]


def _missing(wanted: Counter[str], draft: str) -> Counter[str]:
    """How many more uses of each wanted phrase the draft needs."""
    return wanted - Counter({phrase: phrases.count_occurrences(phrase, draft) for phrase in wanted})


def _shortest_start_with(wanted: Counter[str], cut_off: str) -> str | None:
    """The fewest finished sentences of a cut-off reply that have all the wanted phrases."""
    sentences = text.sentences(cut_off)
    for count in range(1, len(sentences)):
        start = " ".join(sentences[:count])
        if not _missing(wanted, start):
            return start
    return None


def _request(situation: Situation, sentence: str, missing: Counter[str]) -> Request:
    rounds = situation.rounds
    if rounds[-1]["action"] == "patch" and not policy.last_round_helped(rounds):
        # The model found no place for the phrase last time, so the sentence now starts with it.
        first = next(iter(missing))
        opening = first[0].upper() + first[1:]
        after_opening = missing - Counter([first])
    else:
        # The old first words keep the model from answering the task anew.
        opening = "".join(text.pieces(sentence)[:2]).rstrip()
        after_opening = missing
    wanted = [
        f'"{phrase}" {times} times' if times > 1 else f'"{phrase}"'
        for phrase, times in missing.items()
    ]
    prompt = joined(
        briefing.background(situation),
        # Without the task, the model makes up a reason for the phrase.
        f"The sentence is from an answer to this task:\n{quoted('task', situation.state['task'])}",
        f"Must contain: {' and '.join(wanted)}\nSentence: {sentence}",
    )
    return Request(
        [("system", situation.settings.prompts.patch), ("user", prompt)],
        temperature=situation.settings.temperature,
        max_tokens=tokens_at_most(sentence) + TOKENS_A_USE * missing.total(),
        steering=Steering(
            banned=DELIMITERS + steering(situation).banned,
            opening=opening,
            needs=tuple(after_opening.items()),
        ),
    )
