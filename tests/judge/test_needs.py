"""What the task needs from the documents is listed once, and sought in each draft."""

import json

import pytest
from langchain.agents import create_agent

from reflection_graph import Report, SetupError, build_graph
from reflection_graph.middleware import ReflectionMiddleware
from reflection_graph.testing import ScriptedJudge, ScriptedModel
from tests.scripts import loop, verdict

CHARGED = "During the outage, 212 customers were charged twice."
INCIDENT = f"The shop was down on Tuesday. {CHARGED} The alert fired after two minutes."
GIVEN = {"task": "Summarise this incident.", "documents": [INCIDENT]}
LACKING = "The shop was down on Tuesday."
WHOLE = "The shop was down on Tuesday. 212 customers were charged twice."


def with_need(covered, quotation=CHARGED, need="The double charges"):
    needs = [{"need": need, "quotation": quotation, "covered": covered}]
    return {"needs": needs, "task": "yes", **verdict(satisfied=True)}


def needs_of(round_):
    return [(x["text"], x["passed"]) for x in round_["judgements"] if x["about"] == "need"]


@pytest.mark.parametrize("checks", [[], ["grounded"], ["complete"], ["complete", "grounded"]])
def test_an_omission_goes_to_the_writer_with_its_quotation(checks):
    writer = ScriptedModel([LACKING, WHOLE])
    critic = ScriptedJudge(missing=["charged twice"])
    result = build_graph(model=writer, critic=critic, checks=checks).invoke(GIVEN)
    assert (result["draft"], result["approved"]) == (WHOLE, True)
    assert f'Missing: charged twice. The source says: "{CHARGED}"' in writer.prompts[1]
    first, second = map(needs_of, result["rounds"])
    assert (first, second) == ([("charged twice", False)], [("charged twice", True)])


@pytest.mark.parametrize(
    "checks", [[], ["grounded"], ["complete"], ["grounded", "complete"], ["complete", "grounded"]]
)
def test_it_costs_a_large_judge_no_further_call(checks):
    critic = ScriptedJudge(missing=["charged twice"])
    result = build_graph(model=ScriptedModel([WHOLE]), critic=critic, checks=checks).invoke(GIVEN)
    assert (result["approved"], len(critic.prompts)) == (True, 1)


def test_the_check_works_with_no_critic():
    replies = [LACKING, with_need("no")]
    result, _, _ = loop(replies, given=GIVEN, checks=["complete"], max_iters=1)
    (check,) = result["rounds"][0]["checks"]
    assert (check["name"], check["passed"]) == ("complete", False)
    assert CHARGED in check["feedback"]


def test_a_critic_that_skips_the_needs_is_asked_again():
    skipping = {"task": "yes", **verdict(satisfied=True)}
    result, _, _ = loop([LACKING], [skipping, with_need("no")], GIVEN, max_iters=1)
    assert needs_of(result["rounds"][0]) == [("The double charges", False)]


def test_an_agents_next_answer_is_held_to_the_same_list():
    forgetful = {**with_need("yes"), "needs": []}
    critic = ScriptedModel([with_need("no"), forgetful])
    middleware = ReflectionMiddleware(critic=critic, documents=[INCIDENT], use_tools=True)
    agent = create_agent(ScriptedModel([LACKING, "It was down."]), middleware=[middleware])
    reply = agent.invoke({"messages": [GIVEN["task"]]})["messages"][-1]
    assert not reply.response_metadata["reflection"]["approved"]
    assert "The double charges" in critic.prompts[1]


def test_the_list_stands_though_the_judge_would_now_make_another():
    forgetful = {**with_need("yes"), "needs": []}
    result, _, critic = loop([LACKING, "It was down."], [with_need("no"), forgetful], GIVEN)
    assert (result["approved"], result["stop_reason"]) == (False, "error")
    assert "The double charges" in critic.prompts[1]


@pytest.mark.parametrize("reply", [with_need("unsure"), with_need("no", "Nobody was refunded.")])
def test_a_need_that_is_unsure_or_in_no_source_is_a_doubt(reply):
    result, writer, _ = loop([LACKING], [reply], GIVEN)
    assert (result["stop_reason"], len(writer.prompts)) == ("doubted", 1)
    assert [doubt["text"] for doubt in result["doubts"]] == ["The double charges"]


def test_an_empty_field_counts():
    given = {"task": "Extract the terms.", "documents": ["Either side may give 90 days' notice."]}
    writer = ScriptedModel([{"notice_days": None}, {"notice_days": 90}])
    graph = build_graph(model=writer, critic=ScriptedJudge(missing=["90"]), checks=["json"])
    result = graph.invoke(given)
    assert result["parsed"] == {"notice_days": 90}
    assert "90 days' notice" in result["rounds"][0]["critique"]


@pytest.mark.parametrize("checks", [[], ["complete"]])
def test_shortening_keeps_what_is_on_the_list(checks):
    drafts = (f"{WHOLE} The alert {x} after two minutes." for x in ("fired", "rang", "came"))
    ranking = {"needed": [1, 3], "filler": [2]}

    def write(messages):
        return ranking if "has to become shorter" in messages[0].text else next(drafts)

    graph = build_graph(
        model=ScriptedModel([write]),
        critic=ScriptedJudge(missing=["charged twice"]),
        checks=[*checks, "max-words=12"],
    )
    result = graph.invoke(GIVEN)
    assert result["rounds"][-1]["action"] == "shorten"
    assert result["approved"] and "charged twice" in result["draft"]


def test_the_check_needs_a_document():
    with pytest.raises(SetupError, match="--document"):
        loop(["A"], checks=["complete"])


def test_the_report_and_the_shell_show_what_is_covered_and_missing(shell, stub, folder):
    (folder / "incident.txt").write_text(INCIDENT)
    stub.script(LACKING, json.dumps(with_need("no")), WHOLE, json.dumps(with_need("yes")))
    done = shell("run", GIVEN["task"], "--document", "incident.txt", "-v", "--json")
    assert "missing: The double charges" in done.stderr
    assert "covered: The double charges" in done.stderr
    result = json.loads(done.stdout)
    page = Report(result).html()
    assert "Missing: The double charges" in page and "Covered: The double charges" in page
    assert {x.get("document") for x in result["rounds"][0]["judgements"]} >= {"incident.txt"}


@pytest.mark.parametrize("command", ["check", "fix"])
def test_a_file_is_held_to_its_task_and_documents(shell, stub, folder, command):
    (folder / "incident.txt").write_text(INCIDENT)
    (folder / "summary.txt").write_text(LACKING)
    stub.script(json.dumps(with_need("unsure")))
    done = shell(command, "summary.txt", "--task", GIVEN["task"], "--document", "incident.txt")
    assert done.returncode == 3 and "The double charges" in done.stdout + done.stderr


def test_a_need_that_the_judge_rewords_is_still_missing():
    down = {"need": "Length of the outage", "quotation": LACKING, "covered": "yes"}
    first, second = (
        with_need("no", need="Number of customers affected"),
        with_need("no", need="212 were double-billed"),
    )
    for reply in (first, second):
        reply["needs"].insert(0, down)
    result, _, _ = loop([LACKING, "It was down on Tuesday."], [first, second], GIVEN, max_iters=2)
    assert [passed for _, passed in needs_of(result["rounds"][1])] == [True, False]


@pytest.mark.parametrize("reply", [{"needs": []}, with_need("no", need="")])
def test_the_check_passes_nothing_without_a_need_that_is_covered(reply):
    result, _, _ = loop(["Bananas.", reply], given=GIVEN, checks=["complete"], max_iters=1)
    assert not result["approved"]
