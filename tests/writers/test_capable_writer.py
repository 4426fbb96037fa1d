"""What a capable writer is asked, and what becomes of its reply."""

import json
import shlex
from pathlib import Path

import pytest

from benchmarks.stub import Say, is_critic, prompt_of
from reflection_graph import Prompts, build_chat_graph, build_graph
from reflection_graph.testing import ScriptedModel
from tests.projects import write
from tests.scripts import ALL_MET, edit, loop, verdict
from tests.test_cases import read_rows, rows

FILLER = " ".join(f"Shelf {n} holds the blue cups." for n in range(20))
FINE = verdict(satisfied=True)
NO_CRITIC = ["--critic", "none"]


def actions(result):
    return [round_["action"] for round_ in result["rounds"]]


def issue(description, quotation="", severity="moderate"):
    found = {"criterion": "c", "description": description, "severity": severity}
    return verdict() | {"issues": [found | {"quotation": quotation}]}


def task_verdict(*, met):
    item = {"number": 1, "met": met, "quotation": "", "fix": "Do it."}
    return verdict(satisfied=met) | {"criteria": [item], "contradictions": []}


@pytest.mark.parametrize(
    "row",
    [
        pytest.param(row, id=row["id"], marks=[pytest.mark.external] * ("pytest" in row["args"]))
        for row in read_rows("edits")
    ],
)
def test_reply_is_written_as_it_was_meant_or_not_at_all(shell, stub, row):
    for name, text in row["files"].items():
        Path(name).write_bytes(text.encode())
    stub.script(row["reply"])
    done = shell("fix", *shlex.split(row["args"]), *NO_CRITIC)
    after = {name: Path(name).read_bytes().decode() for name in row["files"]}
    assert done.returncode == (3 if row.get("untouched") else 0)
    assert after == row["files"] | row.get("after", {})


@rows("exchanges")
def test_replies_that_a_model_wrote_from_our_requests_give_the_right_file(shell, stub, row):
    for name, text in row["files"].items():
        Path(name).write_bytes(text.encode())
    stub.script(*row["replies"])
    assert shell("fix", *shlex.split(row["args"])).returncode == 0
    assert {name: Path(name).read_bytes().decode() for name in row["after"]} == row["after"]
    assert len(stub.requests) == len(row["replies"])


def test_all_faults_come_in_one_request_each_with_its_place():
    draft = f"We leverage it.\n{FILLER}\nWe leverage that too, simply."
    reply = edit("leverage it", "use it") + edit("leverage that too, simply", "use that, Ann")
    checks = ["exclude=leverage", "avoid=simply", "include=Ann"]
    result, writer, _ = loop([reply], given={"initial_draft": draft}, checks=checks)
    assert result["draft"] == f"We use it.\n{FILLER}\nWe use that, Ann."
    (prompt,) = writer.prompts
    for told in ('Line 1, "leverage"', 'Line 3, "leverage"', 'Line 3, "simply"', "Ann"):
        assert told in prompt.partition("Its problems")[2]


@pytest.mark.parametrize(
    ("fault", "reply", "new"),
    [
        (issue("Delete this.", "We are great."), edit(" We are great.", ""), FILLER),
        (
            issue("Add a paragraph on returns."),
            edit("great.", "great.\n\nReturns are free."),
            f"{FILLER} We are great.\n\nReturns are free.",
        ),
    ],
)
def test_what_the_critic_asks_for_is_done_in_one_round(fault, reply, new):
    result, writer, _ = loop([f"{FILLER} We are great.", reply], [fault, FINE])
    assert (result["draft"], result["approved"], result["iterations"]) == (new, True, 2)
    asked = writer.prompts[1].partition("Its problems")[2]
    assert all(fault["issues"][0][key] in asked for key in ("description", "quotation"))


def test_edits_that_fail_change_nothing_and_go_back_with_the_nearest_text():
    good = edit("Shelf 3 holds", "Shelf 3 has")
    replies = [good + edit("We leverage this.", "We use it."), good + edit("leverage", "use")]
    given = {"initial_draft": f"{FILLER}\nWe leverage it."}
    result, writer, _ = loop(replies, given=given, checks=["exclude=leverage"])
    assert result["rounds"][1]["draft"] == given["initial_draft"]
    assert (result["approved"], actions(result)) == (True, ["initial", "repair", "repair"])
    assert "The nearest text is:\nWe leverage it." in writer.prompts[1]
    assert good in writer.prompts[1]


def test_edits_of_a_reply_that_was_cut_off_are_not_applied(stub):
    stub.script(Say(edit("leverage", "use"), finish="length"))
    graph = build_graph(checks=["exclude=leverage"], critic=False, max_iters=1)
    result = graph.invoke({"task": "Fix it", "initial_draft": "We leverage it."})
    assert (result["draft"], result["approved"]) == ("We leverage it.", False)


@pytest.mark.parametrize(
    ("reply", "approved"),
    [
        ("We use it.", False),
        ("Sorry, no.", False),
        (edit(f"leverage it. {FILLER}", "use it. (rest of the text unchanged)"), False),
        (f"We use it. {FILLER}", True),
    ],
)
def test_fragment_never_takes_the_place_of_a_longer_text(reply, approved):
    given = {"initial_draft": f"We leverage it. {FILLER}"}
    result, _, _ = loop([reply], given=given, checks=["exclude=leverage"], max_iters=1)
    assert (result["approved"], result["draft"].endswith(FILLER)) == (approved, True)


@pytest.mark.parametrize("checks", [[], ["exclude=Becher"]])
def test_one_wrong_word_of_a_translation_is_edited(checks):
    german = " ".join(f"Im Regal {n} stehen blaue Tassen." for n in range(20))
    verdicts = [task_verdict(met=False), issue("Say Tasse.", "Becher", "critical"), FINE]
    if checks:
        del verdicts[1]
    given = {"task": "Translate it", "initial_draft": FILLER}
    replies = [f"{german} Ein Becher.", edit("Ein Becher", "Eine Tasse")]
    result, writer, _ = loop(replies, verdicts, given, checks=checks)
    assert (result["draft"], result["approved"]) == (f"{german} Eine Tasse.", True)
    assert german in writer.prompts[1] and FILLER in writer.prompts[1]


def test_mostly_sound_draft_is_repaired_again_and_the_writer_hears_what_failed():
    replies = [FILLER, edit("Shelf 1 holds", "Shelf 1 simply holds"), edit("Shelf 2 h", "Ann h")]
    result, writer, _ = loop(replies, checks=["include=Ann", "avoid=simply"])
    assert (result["approved"], actions(result)) == (True, ["draft", "repair", "repair"])
    assert 'Do not use "simply"' in writer.prompts[2].partition("was not kept")[2]


def test_restart_carries_the_open_issues():
    wrong = issue("The price is 45 euros.", severity="critical")
    worse = wrong | {"issues": wrong["issues"] * 2}
    result, writer, _ = loop(["It is free.", "It is gratis.", "It is 45."], [wrong, worse, FINE])
    assert actions(result) == ["draft", "repair", "restart"]
    assert "The price is 45 euros." in writer.prompts[2].partition("had these faults")[2]


@pytest.mark.parametrize(
    ("reply", "check"),
    [
        (edit("make leverage", "make use"), "exclude=leverage"),
        (edit("```sh\nmake leverage\n```", "") + edit(f" {FILLER}", ""), "max-words=10"),
    ],
)
def test_edit_does_not_take_a_documents_code_to_satisfy_a_check(shell, stub, reply, check):
    write({"a.md": f"We leverage it. {FILLER}\n\n```sh\nmake leverage\n```\n\nThe end.\n"})
    stub.script(reply + edit("We leverage", "We use"))
    shell("fix", "a.md", "--check", check, *NO_CRITIC)
    assert "```sh\nmake leverage\n```" in Path("a.md").read_text()


def test_task_on_a_long_file_takes_one_small_edit(shell, stub):
    before = "".join(f"limit_{n} = {n}\n" for n in range(500))
    write({"a.py": before})
    stub.script(edit("limit_250 = 250", "limit_250 = 251"))
    done = shell("fix", "a.py", "--task", "Raise it", "--check", "include=limit_0", *NO_CRITIC)
    assert (done.returncode, Path("a.py").read_text()) == (0, before.replace("= 250", "= 251"))
    (request,) = stub.requests
    assert "SEARCH" in prompt_of(request) and "complete code" not in prompt_of(request)


def test_replaced_prompts_are_still_the_system_prompt_and_the_instruction():
    prompts = Prompts(coder="Mine", repair="Again")
    writer = ScriptedModel([lambda messages: f"{messages[0].text.lower()} = 1", "b = 1"])
    graph = build_graph(
        model=writer, critic=False, kind="code", checks=["include=b"], prompts=prompts
    )
    assert graph.invoke({"task": "Do it"})["rounds"][0]["draft"] == "mine = 1"
    assert writer.prompts[1].endswith("Again") and "SEARCH" not in writer.prompts[1]


def test_stream_shows_no_edits_and_the_events_carry_each_draft(stub):
    stub.script(f"{FILLER} Hi.", edit("Hi.", "Ann."), f"{FILLER} Ann, Bo.")
    graph = build_graph(checks=["include=Ann", "include=Bo"], critic=False)
    parts = list(graph.stream({"task": "Write"}, stream_mode=["messages", "custom"]))
    streamed = "".join(part[0].text for mode, part in parts if mode == "messages")
    assert streamed == f"{FILLER} Hi.{FILLER} Ann, Bo."
    drafts = [part["draft"] for mode, part in parts if mode == "custom" and "draft" in part]
    assert [draft.removeprefix(FILLER) for draft in drafts] == [" Hi.", " Ann.", *[" Ann, Bo."] * 2]


POLICY = "A second bag costs 45 euros. " + " ".join(f"Gate {n} opens early." for n in range(700))


def judge_everything(body):
    """It refuses "free", and says of any other claim that the policy has it."""
    claims = prompt_of(body).partition("<claims-")[2].splitlines()[1:]
    items = [
        {
            "number": line[0],
            "quotation": "45 euros",
            "verdict": "unsupported" if "free" in line else "stated",
        }
        for line in claims
        if line[:1].isdigit()
    ]
    return json.dumps({"claims": items, "needs": [], **ALL_MET})


def prefixes(requests):
    """All that a provider reads up to the end of the policy."""
    texts = (json.dumps([body.get("response_format"), body["messages"]]) for body in requests)
    return {text[: text.index("Gate 699")] for text in texts if "Gate 699" in text}


def test_right_first_draft_costs_two_calls(stub):
    stub.script("It costs 45 euros.", judge_everything)
    result = build_graph(checks=["grounded"], documents=[POLICY]).invoke({"task": "Reply"})
    assert (result["approved_by"], result["usage"]["calls"]) == (["checks", "critic"], 2)


def test_documents_have_one_prefix_for_each_role_over_tasks_rounds_and_chats(stub):
    def reply(body):
        if is_critic(body):
            return judge_everything(body)
        return edit("is free", "costs 45 euros") if "SEARCH" in prompt_of(body) else "It is free."

    stub.script(reply)
    options = {"checks": ["grounded"], "documents": [POLICY]}
    graph = build_graph(**options)
    for given in (
        {"task": "Reply"},
        {"task": "Mail", "kind": "email", "criteria": ["Warm"], "documents": ["Ann has 2 bags."]},
        {"task": "Correct it", "initial_draft": "The bag is free."},
    ):
        assert graph.invoke(given)["approved"]
    chat = [("user", "Hello"), ("assistant", "Hello."), ("user", "And a second bag?")]
    answer = build_chat_graph(**options).invoke({"messages": chat})["messages"][-1]
    assert answer.text == "It costs 45 euros."
    # The judge has one with criteria, and one without.
    assert (len(stub.requests), len(prefixes(stub.requests))) == (15, 3)


def test_json_is_written_whole_under_its_schema_unless_it_is_the_users_file(shell, stub):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    write({"schema.json": json.dumps(schema), "a.json": '{\n  "m": 1\n}\n'})
    stub.script('{"m": 1}', '{"n": 1}', edit('"m"', '"n"'))
    options = ["--check", "json-schema=schema.json", *NO_CRITIC]
    assert shell("run", "Count", *options).returncode == 0
    assert shell("fix", "a.json", *options).returncode == 0
    formats = [body.get("response_format", {}).get("json_schema", {}) for body in stub.requests]
    assert [sent.get("schema") for sent in formats] == [schema, schema, None]
    assert ["SEARCH" in prompt_of(body) for body in stub.requests] == [False, False, True]
