"""Add a paragraph to a draft that lacks words or length, which a small model would only copy."""

import regex
from rapidfuzz import fuzz, process

from reflection_graph import policy
from reflection_graph.concurrency import sized
from reflection_graph.kinds import Draft, preamble
from reflection_graph.models.base import Ask, Request
from reflection_graph.models.replies import CUT_OFF
from reflection_graph.situation import Situation
from reflection_graph.state import Plan
from reflection_graph.strategies.base import Strategy
from reflection_graph.strategies.conversation import revision
from reflection_graph.text import folded, paragraphs, sentences

TOKENS = 400  # asked for a paragraph, a small model may write on without end
_FIGURE = regex.compile(r"\d+")
_SIGN_OFF = regex.compile(
    r"\n\n(?:P\.(?:P\.)?S\b.*|[^\n]{1,30}, *\n+[^\n]{1,40}(?:\s+P\.S\b.*)?)\Z", regex.I | regex.S
)
_ABOUT_THE_TASK = regex.compile(
    r"\b(?:meets? (?:your|the|all)(?: \w+)? requirements?|word count|(?:missing|required) words?)\b",
    regex.I,
)


class Extend(Strategy):
    action = "extend"

    def applies(self, now: Situation) -> bool:
        draft, growing = now.best["draft"], [c.name for c in now.checks if c.steering.wants_more]
        if not (now.piecemeal and policy.can_cure("extend", now.rounds, growing)):
            return False
        return not (policy.is_short(draft) or draft.endswith(("```", "}", "</html>")))

    def request(self, now: Situation) -> Request:
        shown = now.best["draft"]
        if now.rounds[-1]["action"] == "extend" and not policy.helped(now.rounds):
            shown = max(paragraphs(shown)[-3:], key=len)  # it copied, so leave it little to copy
        whole = revision(now, now.settings.prompts.extend, shown, _faults(now))
        steering = whole.steering._replace(opening="")
        return whole._replace(max_tokens=TOKENS, is_draft=False, steering=steering)

    async def write(self, now: Situation, plan: Plan, ask: Ask) -> Draft:
        (addition, flaw, removed), draft = await super().write(now, plan, ask), now.best["draft"]
        finished, _, unfinished = addition.rpartition("\n\n")
        if flaw == CUT_OFF and finished:
            addition, flaw, removed = finished, None, (*removed, unfinished)
        closing = next((c.steering.closing for c in now.checks if c.steering.closing), "")
        whole = await sized(len(draft), extended, draft, addition, closing)
        unused = [sentence for sentence in sentences(addition) if sentence.strip('"') not in whole]
        return Draft(whole, flaw, (*removed, *unused))


def _faults(now: Situation) -> list[str]:
    """Missing words go in one line: of a list of such problems, a small model mends the first."""
    needs = {c.name: c.steering.needs for c in now.checks if c.name in now.problems}
    missing = {name: word for name, own in needs.items() for word, times in own if times == 1}
    if len(missing) < 2:
        return list(now.problems.values())
    others = [fault for name, fault in now.problems.items() if name not in missing]
    words = ", ".join(missing.values())
    return [f"These words are missing: {words}. Use each in a sentence.", *others]


def extended(draft: str, addition: str, closing: str = "") -> str:
    """The draft with what is new in `addition`, inside its quotes and before its closing words."""
    wrapped = draft.startswith('"') and draft.endswith('"') and draft.count('"') == 2
    if wrapped:
        draft, addition = draft.strip('"'), addition.strip('"')
    seen = sentences(folded(draft))

    def is_new(sentence: str) -> bool:  # a near copy would only pad the text
        near = process.extractOne(folded(sentence), seen, scorer=fuzz.ratio, score_cutoff=85)
        seen.append(folded(sentence))
        is_copy = near and set(_FIGURE.findall(sentence)) <= set(_FIGURE.findall(near[0]))
        return not is_copy and not _ABOUT_THE_TASK.search(sentence)

    lead, _, rest = addition.partition("\n\n")
    if lead.rstrip("*").endswith(":") and preamble.introduces(
        lead, rest, "", revising=True, anything=True
    ):
        addition = rest
    lines = [" ".join(filter(is_new, sentences(line))) for line in addition.split("\n")]
    if not (new := regex.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()):
        return f'"{draft}"' if wrapped else draft
    cut = len(draft)
    if closing and (last := regex.search(rf"(?ir){regex.escape(closing)}\W*\Z", draft)):
        cut = last.start()
    if sign_off := _SIGN_OFF.search(draft[:cut].rstrip(), max(0, cut - 500)):
        cut = sign_off.start()
    whole = f"{draft[:cut].rstrip()}\n\n{new}\n\n{draft[cut:].lstrip()}".strip()
    return f'"{whole}"' if wrapped else whole
