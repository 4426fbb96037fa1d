"""In a Python file that is fixed in place, have only the functions at fault written again."""

import ast
from collections.abc import Sequence

import regex

from reflection_graph import briefing, policy
from reflection_graph.concurrency import in_thread_if_long
from reflection_graph.documents.kinds import Draft
from reflection_graph.documents.kinds.code import parse_python
from reflection_graph.documents.kinds.definitions import functions, outline
from reflection_graph.models.base import Ask, Request
from reflection_graph.prompts import joined
from reflection_graph.situation import Situation
from reflection_graph.small.retries import ExplainsFailures
from reflection_graph.small.splicing import splice_definitions
from reflection_graph.state import Plan, Round
from reflection_graph.verdict import Verdict
from reflection_graph.writers.requests import one_turn_request, revision_request

LONG_FILE_CHARS = 4000
MOST_BLANKED = 2  # functions whose bodies are withheld


class Redefine(ExplainsFailures):
    """After a failed correction, the model takes turns: it writes the function afresh, then corrects that.

    It never falls back to the whole file, which a small model would only copy.
    """

    action = "redefine"

    def applies(self, situation: Situation) -> bool:
        return _has_failing_functions(situation)

    def request(self, situation: Situation) -> Request:
        prompts = situation.settings.prompts
        last = situation.rounds[-1]
        failures = _failures_in_a_row(situation.rounds)
        is_correction_turn = failures > 0 and failures % 2 == 0
        last_is_usable = not Verdict.of(last).flaw and not last["repeat"]
        corrects_last = is_correction_turn and last_is_usable
        subject = last if corrects_last else situation.best
        shown = _functions_to_show(subject["draft"], situation)
        suspects = _suspects(situation)
        if failures and not corrects_last and 0 < len(suspects) <= MOST_BLANKED:
            # The model copies a fault that it sees, yet may well write the function right unseen.
            without_suspects = outline(subject["draft"], shown - suspects)
            code = situation.kind.format_draft(without_suspects, any_language=False)
            return one_turn_request(situation, code, prompts.fill)
        instruction = joined(prompts.explain, prompts.redefine)
        problems = list(Verdict.of(subject).problems.values())
        code = outline(subject["draft"], shown)
        request = revision_request(situation, instruction, code, problems)
        return request._replace(reasoned=True)

    async def write(self, situation: Situation, plan: Plan, ask: Ask) -> Draft:
        return await merge_into_best(await super().write(situation, plan, ask), situation)


def _has_failing_functions(situation: Situation) -> bool:
    """Whether the draft is a Python file with functions, which can be imported and fails its tests."""
    best = situation.best
    if not situation.fixes_one_file or situation.any_language or situation.verdict.flaw:
        return False
    if any(check.get("import_failed") for check in situation.verdict.failed_checks):
        return False
    # A command, which may test any language, counts as tests.
    tests = {check.name for check in situation.checks if check.runs_tests or check.any_language}
    return bool(tests & situation.problems.keys()) and bool(functions(best["draft"]))


def _failures_in_a_row(rounds: Sequence[Round]) -> int:
    """How many rounds have not helped, since the last that did."""
    count = 0
    while not policy.last_round_helped(rounds[: len(rounds) - count]):
        count += 1
    return count


async def merge_into_best(reply: Draft, situation: Situation) -> Draft:
    """The best draft, with the reply's functions in place of its own."""
    if reply.flaw or not parse_python(reply.text):
        return reply._replace(flaw=reply.flaw or "The reply is not valid Python.")
    best = situation.best["draft"]
    whole, unused = await in_thread_if_long(len(best), splice_definitions, best, reply.text)
    return Draft(whole, None, (*reply.removed, *unused))


def _suspects(situation: Situation) -> set[str]:
    """The functions that the failures name; or else those that the tests call; or else all."""
    defined = _function_names(situation.best["draft"])
    in_failures = set(regex.findall(r"\w+", " ".join(situation.problems.values())))
    called = set(regex.findall(r"\w+(?=\()", briefing.assignment(situation)))
    return (defined & in_failures) or (defined & called) or defined


def _functions_to_show(draft: str, situation: Situation) -> set[str]:
    """All the functions; or, of a long file, the suspects and the names that they use."""
    suspected = _suspects(situation)
    if not (len(draft) > LONG_FILE_CHARS and suspected):
        return _function_names(draft)
    shown = set(suspected)
    for function in functions(draft):
        if function.name in suspected:
            nodes = list(ast.walk(function))
            shown |= {node.id for node in nodes if isinstance(node, ast.Name)}
            shown |= {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    return shown


def _function_names(source: str) -> set[str]:
    return {function.name for function in functions(source)}
