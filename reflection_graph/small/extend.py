"""Add a paragraph to a draft that lacks words or length, which a small model would only copy."""

import regex
from rapidfuzz import fuzz, process

from reflection_graph import policy
from reflection_graph.concurrency import in_thread_if_long
from reflection_graph.documents.kinds import Draft, preamble
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.text import folded, paragraphs, sentences
from reflection_graph.models.base import Ask, Request
from reflection_graph.situation import Situation
from reflection_graph.state import Plan
from reflection_graph.writers.base import Strategy, to_draft
from reflection_graph.writers.requests import revision_request

MOST_TOKENS = 400  # asked for a paragraph, a small model may write on without end
NEAR_COPY = 85  # similarity, from 0 to 100
SIGN_OFF_CHARS = 500
_NUMBER = lazy_pattern(r"\d+")
# A postscript, or "Best wishes," with a name below it, at the very end.
_SIGN_OFF = lazy_pattern(
    r"\n\n(?:P\.(?:P\.)?S\b.*|[^\n]{1,30}, *\n+[^\n]{1,40}(?:\s+P\.S\b.*)?)\Z", regex.I | regex.S
)
_ABOUT_THE_TASK = lazy_pattern(
    r"\b(?:meets? (?:your|the|all)(?: \w+)? requirements?|word count|(?:missing|required) words?)\b",
    regex.I,
)


class Extend(Strategy):
    action = "extend"

    def applies(self, situation: Situation) -> bool:
        draft = situation.best["draft"]
        cured_by_more = [check.name for check in situation.checks if check.steering.wants_more]
        is_closed = draft.endswith(("```", "}", "</html>"))
        can_grow = situation.kind.is_running_text and not is_closed and not policy.is_short(draft)
        return can_grow and policy.can_cure("extend", situation.rounds, cured_by_more)

    def request(self, situation: Situation) -> Request:
        shown = situation.best["draft"]
        rounds = situation.rounds
        if rounds[-1]["action"] == "extend" and not policy.last_round_helped(rounds):
            shown = max(paragraphs(shown)[-3:], key=len)  # it copied, so leave it little to copy
        instruction = situation.settings.prompts.extend
        request = revision_request(situation, instruction, shown, _problems(situation))
        # The reply is no whole draft: it does not stream, and need not begin as a draft must.
        steering = request.steering._replace(opening="")
        return request._replace(max_tokens=MOST_TOKENS, is_draft=False, steering=steering)

    async def write(self, situation: Situation, plan: Plan, ask: Ask) -> Draft:
        reply = await self.send_request(situation, ask)
        addition = await to_draft(reply, situation)
        finished, _, unfinished = addition.text.rpartition("\n\n")
        if reply.cut_off and finished:
            addition = Draft(finished, None, (*addition.removed, unfinished))
        closings = [check.steering.closing for check in situation.checks if check.steering.closing]
        closing = closings[0] if closings else ""
        draft = situation.best["draft"]
        whole = await in_thread_if_long(len(draft), extended, draft, addition.text, closing)
        unused = [new for new in sentences(addition.text) if new.strip('"') not in whole]
        return Draft(whole, addition.flaw, (*addition.removed, *unused))


def _problems(situation: Situation) -> list[str]:
    """The feedback, with all missing words in one line. Of a list, a small model mends the first."""
    missing_by_check = {}
    for check in situation.checks:
        if check.name in situation.problems:
            for phrase, times in check.steering.needs:
                if times == 1:
                    missing_by_check[check.name] = phrase
    if len(missing_by_check) < 2:
        return list(situation.problems.values())
    others = [text for name, text in situation.problems.items() if name not in missing_by_check]
    words = ", ".join(missing_by_check.values())
    return [f"These words are missing: {words}. Use each in a sentence.", *others]


def extended(draft: str, addition: str, closing: str = "") -> str:
    """The draft with what is new in `addition`: inside its quotation marks, and before its ending.

    `closing` is the phrase with which the draft must end, if there is one.
    """
    if draft.startswith('"') and draft.endswith('"') and draft.count('"') == 2:
        return '"' + _insert(draft.strip('"'), addition.strip('"'), closing) + '"'
    return _insert(draft, addition, closing)


def _insert(draft: str, addition: str, closing: str) -> str:
    new = _new_sentences(_without_preamble(addition), draft)
    if not new:
        return draft
    cut = _start_of_ending(draft, closing)
    return f"{draft[:cut].rstrip()}\n\n{new}\n\n{draft[cut:].lstrip()}".strip()


def _without_preamble(addition: str) -> str:
    lead, _, rest = addition.partition("\n\n")
    is_lead_in = lead.rstrip("*").endswith(":")
    if is_lead_in and preamble.is_preamble(lead, rest, "", revising=True, any_announcement=True):
        return rest
    return addition


def _new_sentences(addition: str, draft: str) -> str:
    """The addition without remarks on the task, and without near copies, which would only pad."""
    seen = sentences(folded(draft))

    def is_new(sentence: str) -> bool:
        near = process.extractOne(folded(sentence), seen, scorer=fuzz.ratio, score_cutoff=NEAR_COPY)
        seen.append(folded(sentence))
        # With another number in it, a similar sentence says something new.
        is_copy = near and set(_NUMBER.findall(sentence)) <= set(_NUMBER.findall(near[0]))
        return not is_copy and not _ABOUT_THE_TASK.search(sentence)

    lines = [" ".join(filter(is_new, sentences(line))) for line in addition.split("\n")]
    return regex.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def _start_of_ending(draft: str, closing: str) -> int:
    """Where the draft's sign-off, postscript or closing phrase begins; or else its length."""
    start = len(draft)
    if closing and (phrase := regex.search(rf"(?ir){regex.escape(closing)}\W*\Z", draft)):
        start = phrase.start()
    sign_off = _SIGN_OFF.search(draft[:start].rstrip(), max(0, start - SIGN_OFF_CHARS))
    return sign_off.start() if sign_off else start
