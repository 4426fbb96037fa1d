"""Work missing phrases into one sentence. Shown a whole draft, a small model only copies it."""

from collections import Counter

import regex

from reflection_graph import policy, text
from reflection_graph.checks import phrases
from reflection_graph.kinds import Draft
from reflection_graph.models.base import Ask, Request, Steering
from reflection_graph.models.replies import CUT_OFF
from reflection_graph.prompts import joined, quoted
from reflection_graph.situation import Situation
from reflection_graph.state import Plan, Round
from reflection_graph.strategies.base import Strategy
from reflection_graph.strategies.conversation import steering

MOST_PHRASES = 2
MOST_USES = 4
LEAST_WORDS = 4  # of a sentence that is to take in a phrase
TOKENS_A_USE = 50  # beyond the length of the old sentence
# A sentence is never taken across these, so the list, JSON or HTML around it stays as it is.
BOUNDS = '\n"<>|'
_RUN = regex.compile(f"[^{BOUNDS}]+")
_MARKER = regex.compile(r"\A(?:[-*+•#]+|\d+[.)]) +")


class Patch(Strategy):
    action = "patch"

    def plan(self, now: Situation) -> Plan | None:
        needs = {check.name: check.steering.needs for check in now.checks if check.steering.needs}
        if not (now.piecemeal and policy.can_cure("patch", now.rounds, needs)):
            return None
        draft, wanted = now.best["draft"], dict(x for name in now.problems for x in needs[name])
        gaps = _lacking(draft, Counter(wanted))
        if not 0 < len(gaps) <= MOST_PHRASES or gaps.total() > MOST_USES:
            return None
        free = [
            sentence
            for run in _runs(draft)
            for sentence in text.sentences(run)
            if len(text.words(sentence)) >= LEAST_WORDS
            and not any(phrases.occurrences(phrase, sentence) for phrase in wanted)
        ]
        return Plan(action="patch", part=max(free, key=len), needs=dict(gaps)) if free else None

    async def write(self, now: Situation, plan: Plan, ask: Ask) -> Draft:
        sentence, gaps = plan["part"], Counter(plan["needs"])
        reply = await ask(_request(now, sentence, gaps))
        # With no grammar to hold it, the model may quote its sentence or talk around it.
        new = max(_runs(reply.text), key=lambda run: -_lacking(run, gaps).total(), default=sentence)
        parts, flaw = text.sentences(new), reply.flaw
        heads = (" ".join(parts[:count]) for count in range(1, len(parts)))
        # Of a reply that ran on until it was cut off, the whole sentences that do the job.
        enough = next((head for head in heads if not _lacking(head, gaps)), None)
        if flaw == CUT_OFF and enough:
            new, flaw = enough, None
        removed = tuple(filter(text.words, map(str.strip, reply.text.split(new, 1))))
        return Draft(now.best["draft"].replace(sentence, new, 1), flaw, removed)

    def objection(self, new: Round, now: Situation) -> str | None:
        helped = policy.check_score(new) > policy.check_score(now.best)
        return None if helped else "The new sentence did not help."


def _runs(draft: str) -> list[str]:
    return [_MARKER.sub("", run.strip()) for run in _RUN.findall(draft) if run.strip()]


def _lacking(draft: str, needs: Counter[str]) -> Counter[str]:
    return needs - Counter({phrase: phrases.occurrences(phrase, draft) for phrase in needs})


def _request(now: Situation, sentence: str, gaps: Counter[str]) -> Request:
    # The old first words keep the model from answering the task anew. If it found no place for
    # the phrase last time, the sentence starts with that.
    opening, later = "".join(text.pieces(sentence)[:2]).rstrip(), gaps
    if now.rounds[-1]["action"] == "patch" and not policy.helped(now.rounds):
        first = next(iter(gaps))
        opening, later = first[0].upper() + first[1:], gaps - Counter([first])
    wanted = (f'"{x}" {times} times' if times > 1 else f'"{x}"' for x, times in gaps.items())
    order = f"Must contain: {' and '.join(wanted)}\nSentence: {sentence}"
    # Without the task, the model makes up a reason for the phrase.
    task = f"The sentence is from an answer to this task:\n{quoted('task', now.state['task'])}"
    return Request(
        [("system", now.settings.prompts.patch), ("user", joined(now.background, task, order))],
        temperature=now.settings.temperature,
        max_tokens=len(sentence.encode(errors="replace")) // 3 + TOKENS_A_USE * gaps.total(),
        steering=Steering(BOUNDS + steering(now).banned, opening=opening, needs=(*later.items(),)),
    )
