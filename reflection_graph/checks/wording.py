"""Checks on what a text holds and how it is laid out."""

import regex

from reflection_graph import text
from reflection_graph.checks.base import PASS, Check, CheckResult, Subject, text_check, verdict
from reflection_graph.checks.counts import numbered
from reflection_graph.errors import CheckError
from reflection_graph.models.base import Steering

REGEX_SECONDS = 1.0
_NAMES = {",": "commas", "!": "exclamation marks", ";": "semicolons", "?": "question marks"}
_CASE_MATTERS = regex.compile(r"://|`")  # links and code


def include(spec: str, phrase: str) -> Check:
    pattern, missing = text.phrase_pattern(phrase), f'"{phrase}" is missing; add it.'

    def judge(draft: str) -> CheckResult:
        return verdict(bool(pattern.search(text.folded(draft))), missing)

    steering = Steering(needs=((phrase, 1),), wants_more=True)
    return text_check(spec, f'Include "{phrase}".', judge, steering=steering)


def exclude(spec: str, phrase: str) -> Check:
    pattern, name = text.phrase_pattern(phrase), _NAMES.get(phrase, f'"{phrase}"')

    def judge(draft: str) -> CheckResult:
        plain = text.folded(draft)
        if not (first := pattern.search(plain)):
            return PASS
        count = len(pattern.findall(plain))
        near = " ".join(plain[max(0, first.start() - 20) : first.end() + 20].split())
        feedback = f'Do not use {name}: found {count}, first in "…{near}…". Remove every one.'
        return CheckResult(False, feedback, count / (count + 1))

    banned = phrase if len(phrase) == 1 and not phrase.isalnum() else ""
    unsaid = (phrase,) if phrase.isalpha() else ()
    return text_check(spec, f"Do not use {name}.", judge, steering=Steering(banned, unsaid))


def one_of(spec: str, value: str) -> Check:
    options = [option for option in value.split("|") if option.strip()]
    patterns = [text.phrase_pattern(option) for option in options]
    if not options:
        raise ValueError("it needs texts, as A|B|C")
    demand = "Include one of these exactly: " + ", ".join(f'"{option}"' for option in options)
    return text_check(
        spec, demand, lambda d: verdict(any(p.search(text.folded(d)) for p in patterns), demand)
    )


def _edge(spec: str, phrase: str, side: str) -> Check:
    wanted = " ".join(text.folded(phrase).split())
    demand = f'{side.title()} with exactly "{phrase}" and put nothing '
    demand += "before it." if side == "start" else "after it."

    def judge(draft: str) -> CheckResult:
        plain = " ".join(text.folded(draft).split())
        holds = str.startswith if side == "start" else str.endswith
        found = draft.strip()[:40] + "…" if side == "start" else "…" + draft.strip()[-40:]
        passed = holds(plain, wanted) or holds(plain.strip('"'), wanted)
        return verdict(passed, f'It {side}s with "{found}". {demand}')

    steering = Steering(opening=phrase) if side == "start" else Steering(closing=phrase)
    return text_check(spec, demand, judge, steering=steering)


def start(spec: str, phrase: str) -> Check:
    return _edge(spec, phrase, "start")


def end(spec: str, phrase: str) -> Check:
    return _edge(spec, phrase, "end")


def case(spec: str, which: str) -> Check:
    if which not in ("lower", "upper"):
        raise ValueError("it needs lower or upper")
    change = str.lower if which == "lower" else str.upper
    demand = f"Use only {which}case letters."

    def judge(draft: str) -> CheckResult:
        wrong = [word for word in text.words(draft) if word != change(word)]
        feedback = f"{demand} {len(wrong)} words are not, such as: {' '.join(wrong[:5])}"
        return verdict(not wrong, feedback, len(wrong) / (len(wrong) + 1))

    return text_check(
        spec, demand, judge, fix=lambda d: d if _CASE_MATTERS.search(d) else change(d)
    )


def quoted(spec: str, _: str) -> Check:
    demand = "Wrap the whole answer in double quotation marks."
    return text_check(
        spec,
        demand,
        lambda draft: verdict(bool(regex.fullmatch(r'(?s)".+"', draft.strip())), demand),
        fix=lambda draft: '"' + regex.sub(r"(?s)\A“([^“”]*)”\Z", r"\1", draft.strip()) + '"',
    )


def parts(spec: str, value: str) -> Check:
    wanted, divider = numbered(value)
    demand = (
        f"Have exactly {wanted} parts, with a line of {divider} between them "
        f"({wanted - 1} in all) and nowhere else."
    )

    def judge(draft: str) -> CheckResult:
        found = draft.strip().removeprefix(divider).removesuffix(divider).split(divider)
        count = sum(bool(part.strip()) for part in found)
        feedback = f"{count} parts, with {draft.count(divider)} dividers. {demand}"
        return verdict(
            count == len(found) == wanted, feedback, abs(count - wanted) / (count + wanted + 1)
        )

    return text_check(spec, demand, judge)


def paragraph_start(spec: str, value: str) -> Check:
    place, word = numbered(value)
    if place < 1:
        raise ValueError("paragraphs are numbered from 1")
    pattern, demand = text.phrase_pattern(word), f'Start paragraph {place} with "{word}".'

    def judge(draft: str) -> CheckResult:
        found = "".join(text.paragraphs(draft)[place - 1 : place]).lstrip("\"'")
        feedback = f'Paragraph {place} starts with "{text.clip(found, 30)}". {demand}'
        return verdict(bool(pattern.match(text.folded(found))), feedback)

    return text_check(spec, demand, judge)


def matches(spec: str, source: str) -> Check:
    # The engine unrolls counted repeats as it compiles, where no time limit applies.
    repeats = 1
    for count in regex.findall(r"\)\{(\d+)", source):
        repeats *= max(1, int(count))
    longest = max(map(int, regex.findall(r"\{(\d+)", source)), default=1)
    if repeats * longest > 1_000_000:
        raise ValueError("its counted repeats are too large")
    try:
        pattern = regex.compile(text.composed(source))
    except (regex.error, RecursionError) as error:
        raise ValueError(str(error)) from None

    def run(subject: Subject) -> CheckResult:
        try:
            draft = text.composed(subject.draft)
            found = pattern.search(draft, timeout=REGEX_SECONDS, concurrent=True)
        except TimeoutError:
            raise CheckError(
                f"The check {spec} ran past its time limit of {REGEX_SECONDS:g} s. "
                "Simplify the pattern: nested repeats are the usual cause."
            ) from None
        return verdict(bool(found), f"Nothing matches the regular expression {source}")

    return Check(spec, run, f"Match the regular expression {source}")
