"""In a project, a small model sees one suspect function at a time, and writes it again."""

from reflection_graph import policy
from reflection_graph.concurrency import in_thread
from reflection_graph.edits.protocol import EditError
from reflection_graph.kinds import Draft
from reflection_graph.kinds.code import parse_python
from reflection_graph.kinds.definitions import functions
from reflection_graph.models.base import Ask, Request
from reflection_graph.projects.files import Texts
from reflection_graph.projects.parts import Part
from reflection_graph.prompts import joined, listed, quoted
from reflection_graph.situation import Situation
from reflection_graph.small.grammar import one_function
from reflection_graph.small.splicing import splice_definitions
from reflection_graph.state import MAX_CHARS, Plan, Round
from reflection_graph.strategies.project import EditProject, project_of, to_patch
from reflection_graph.strategies.requests import one_turn_request
from reflection_graph.text import clip
from reflection_graph.verdict import Verdict

TEST_CHARS = 900
FAULT_CHARS = 600
PATCH_CHARS = 1000
GROUP_SIZE = 3  # functions
TRIES_A_FUNCTION = 2


class EditLittleOfProject(EditProject):
    """For a project that is not in Python, or a task that is more than its failing tests."""

    room = 8000


class RedefineInProject(EditProject):
    """The most suspect functions take turns.

    Shown several, the model copies them all, or the test. Asked for one line, it fixes less.
    """

    action = "redefine"

    def applies(self, situation: Situation) -> bool:
        tests = {check.name for check in situation.checks if check.runs_tests}
        fails_tests = bool(tests & situation.problems.keys())
        return fails_tests and bool(_suspects(situation))

    def request(self, situation: Situation) -> Request:
        project = project_of(situation)
        function = _next_function(situation)
        excerpts = project.new_excerpts(situation.best["draft"], MAX_CHARS)
        excerpts.add_part(function)
        name = function.names[0]
        request = one_turn_request(
            situation,
            project.describe_tests(situation.best["draft"], TEST_CHARS),
            _list_problems("Problems:", situation.best),
            f"The fault is likely in `{name}`.\n\n{excerpts.format(project.root)}",
            self.describe_earlier_try(situation),
            situation.settings.prompts.correct_function,
        )
        return request._replace(is_draft=False, grammar=one_function(name, function.class_name))

    def describe_earlier_try(self, situation: Situation) -> str:
        """What came of the last change to the function whose turn it is again."""
        failures = policy.failed_attempts(situation.rounds, "redefine")
        suspects = _suspects(situation)
        function = _function_after(len(failures), suspects)
        its_tries = [
            failure
            for index, failure in enumerate(failures)
            if _function_after(index, suspects) == function
            and not (Verdict.of(failure).flaw or failure["repeat"])
        ]
        if not its_tries:
            return ""
        tried = its_tries[-1]
        patch = quoted("patch", clip(tried["draft"], PATCH_CHARS))
        return joined(f"This change did not help:\n{patch}", _list_problems("It gave:", tried))

    async def write(self, situation: Situation, plan: Plan, ask: Ask) -> Draft:
        reply = await self.send_request(situation, ask)
        function = _next_function(situation)
        return await in_thread(
            to_patch, reply, lambda: _splice(reply.text, function, situation), situation
        )

    def objection(self, new: Round, before: Situation) -> str | None:
        """A small model's change that does not help is noise, and the next would build on it."""
        helped = Verdict.of(new).check_score > before.verdict.check_score
        return None if helped else "The change did not help."


def _suspects(situation: Situation) -> list[Part]:
    return [part for part in project_of(situation).ranked if part.is_function]


def _next_function(situation: Situation) -> Part:
    failures = policy.failed_attempts(situation.rounds, "redefine")
    return _function_after(len(failures), _suspects(situation))


def _function_after(failures: int, suspects: list[Part]) -> Part:
    """Whose turn it is after so many failed tries. A group has its turns, and then the next one."""
    groups_tried, tries = divmod(failures, GROUP_SIZE * TRIES_A_FUNCTION)
    return suspects[(groups_tried * GROUP_SIZE + tries % GROUP_SIZE) % len(suspects)]


def _list_problems(heading: str, round_: Round) -> str:
    return listed(
        heading, [clip(fault, FAULT_CHARS) for fault in Verdict.of(round_).problems.values()]
    )


def _splice(reply: str, function: Part, situation: Situation) -> Texts:
    """Put the reply's code into the function's file."""
    code = situation.read_reply(reply).text
    if not parse_python(code):
        raise EditError("The reply is not valid Python.")
    if function.names[0] not in {offered.name for offered in functions(code)}:
        raise EditError(f"The reply does not hold the function {function.names[0]}.")
    old = project_of(situation).files.text(function.path, situation.best["draft"]) or ""
    new, _ = splice_definitions(old, code)
    if new.rstrip("\n") == old.rstrip(
        "\n"
    ):  # that is no stall, as other functions await their turn
        raise EditError(f"The reply leaves {function.names[0]} as it is.")
    return {function.path: new + old.removeprefix(old.rstrip("\n"))}
