"""Evidence that an app can show: each judgement names its document, and for data its field."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain.agents import create_agent
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler
from langgraph.checkpoint.memory import InMemorySaver

from reflection_graph import build_chat_graph, build_graph, run_batch
from reflection_graph.documents.text.fields import fields_of, unescaped
from reflection_graph.middleware import ReflectionMiddleware
from reflection_graph.testing import ScriptedJudge, ScriptedModel

RETURNS = Document("Goods go back within 30 days.", metadata={"source": "returns.md"})
POSTAGE = Document("Postage costs 4 euros.", metadata={"source": "postage.md"})
ANSWER = "Postage costs 4 euros."
PASSAGE = 'Die Rückgabe ist "frei"\nfür Möbel.'


def cited(judgements):
    claims = [x for x in judgements if x["about"] == "claim"]
    return [(x["text"], x["evidence"], x.get("document"), x.get("field")) for x in claims]


def options(*drafts, **more):
    return {
        "model": ScriptedModel(drafts),
        "critic": ScriptedJudge(),
        "checks": ["grounded"],
        **more,
    }


@pytest.mark.parametrize("in_input", [True, False])
def test_documents_keep_their_source(in_input):
    documents = {"documents": [RETURNS, POSTAGE]}
    graph = build_graph(
        **options(ANSWER, checkpointer=InMemorySaver()), **({} if in_input else documents)
    )
    given = {"task": "What is postage?"} | (documents if in_input else {})
    result = graph.invoke(given, {"configurable": {"thread_id": "1"}})
    assert cited(result["rounds"][0]["judgements"]) == [(ANSWER, ANSWER, "postage.md", None)]


def test_a_text_is_named_by_its_place_and_data_by_its_field():
    order = json.dumps({"order": {"id": 7, "lines": [{"note": "Postage costs 4 euros"}]}})
    result = build_graph(**options(ANSWER)).invoke(
        {"task": "Postage?", "documents": ["Hi.", order]}
    )
    ((_, _, document, field),) = cited(result["rounds"][0]["judgements"])
    assert (document, field) == ("documents[1]", "order.lines[0].note")


def test_a_batch_takes_documents_for_all_rows_and_in_one(folder):
    row = {"task": "Postage?", "documents": [POSTAGE.model_dump()]}
    (folder / "rows.jsonl").write_text(json.dumps(row))
    settings = options(ANSWER)
    assert run_batch("rows.jsonl", "out.jsonl", documents=[RETURNS], **settings)["approved"] == 1
    prompt = settings["model"].prompts[0]
    assert RETURNS.page_content in prompt and ANSWER in prompt and "page_content" not in prompt


def test_the_verdict_of_a_chat_has_the_judgements():
    chat = build_chat_graph(**options(ANSWER), documents=[POSTAGE])
    reply = chat.invoke({"messages": [("user", "Postage?")]})["messages"][-1]
    judgements = reply.response_metadata["reflection"]["judgements"]
    assert cited(judgements) == [(ANSWER, ANSWER, "postage.md", None)]


@pytest.mark.parametrize(
    ("returned", "document", "field"),
    [
        ({"rule": PASSAGE}, "look_up", "rule"),
        ([{"id": 1}, {"rule": PASSAGE}], "look_up", "[1].rule"),
        ([RETURNS, Document(PASSAGE, metadata={"source": "agb.md"})], "agb.md", "[1].page_content"),
        (
            {"hits": [(Document(PASSAGE, metadata={"source": "agb.md"}), 0.5)]},
            "agb.md",
            "hits[0][0].page_content",
        ),
    ],
)
def test_a_tools_result_is_read_as_its_values(returned, document, field):
    def look_up() -> object:
        """Look up the rules."""
        return returned

    call = AIMessage("", tool_calls=[{"name": "look_up", "args": {}, "id": "1"}])
    claims = [{"number": 1, "verdict": "stated", "quotation": PASSAGE}]
    critic = ScriptedModel(
        [{"claims": claims, "needs": [], "task": "yes", "is_satisfactory": True}]
    )
    guard = ReflectionMiddleware(checks=["grounded"], critic=critic)
    agent = create_agent(
        ScriptedModel([call, "Für Möbel ist sie frei."]), [look_up], middleware=[guard]
    )
    verdict = agent.invoke({"messages": [("user", "Kostet es?")]})["messages"][
        -1
    ].response_metadata["reflection"]
    ((_, evidence, its_document, its_field),) = cited(verdict["judgements"])
    assert verdict["approved"] and "\\" not in critic.prompts[0]
    assert (evidence, its_field) == (PASSAGE, field) and its_document.startswith(document)


def test_json_with_escapes_from_a_server_is_read_as_its_values():
    call = AIMessage("", tool_calls=[{"name": "look_up", "args": {}, "id": "1"}])
    messages = [("user", "Kostet es?"), call, ToolMessage(json.dumps([PASSAGE]), tool_call_id="1")]
    settings = options("Für Möbel ist sie frei.")
    build_chat_graph(**settings).invoke({"messages": messages})
    assert "Rückgabe" in settings["critic"].prompts[0]


def test_a_place_in_a_list_is_no_number_of_the_source():
    call = AIMessage("", tool_calls=[{"name": "look_up", "args": {}, "id": "1"}])
    result = ToolMessage(json.dumps(["Postage is paid in euros."] * 9), tool_call_id="1")
    claims = [{"number": 1, "verdict": "stated", "quotation": "Postage is paid in euros"}]
    chat = build_chat_graph(
        **options(ANSWER, critic=ScriptedModel([{"claims": claims}])), max_iters=1
    )
    reply = chat.invoke({"messages": [("user", "Postage?"), call, result]})["messages"][-1]
    assert "No source has 4" in reply.response_metadata["reflection"]["critique"]


TEXTS = st.text(st.characters(codec="utf-8", exclude_characters="\n"), max_size=8)
DATA = st.recursive(
    TEXTS, lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=8
)


def leaves(data):
    if isinstance(data, str):
        return [data]
    return [leaf for x in (data.values() if isinstance(data, dict) else data) for leaf in leaves(x)]


@given(DATA, st.sampled_from([json.dumps, repr]))
def test_no_value_is_lost_or_escaped(data, spell):
    lines = "\n".join(field.line for field in fields_of(spell([data])))
    assert all(leaf in lines for leaf in leaves(data))


@given(st.text(st.characters(codec="utf-8", exclude_characters="\b\f")))
def test_what_json_escapes_is_read_back(text):
    assert unescaped(json.dumps(text)) == f'"{text}"'


def test_a_trace_has_a_span_for_each_check_and_the_verdict_as_metadata():
    tracer = RunCollectorCallbackHandler()
    graph = build_graph(model=ScriptedModel(["tin", "tea"]), critic=False, checks=["exclude=tin"])
    graph.invoke({"task": "Describe tea"}, {"callbacks": [tracer]})
    (run,) = tracer.traced_runs
    spans = [x for node in run.child_runs for x in node.child_runs if x.name == "exclude=tin"]
    assert [x.outputs["checks"][0]["passed"] for x in spans] == [False, True]
    assert [x.extra["metadata"]["reflection_round"] for x in spans] == [1, 2]
    metadata = run.extra["metadata"]
    assert (metadata["reflection_round"], metadata["reflection_approved"]) == (2, True)


def ask_after(result, answer, critic, **more):
    call = AIMessage("", tool_calls=[{"name": "look_up", "args": {}, "id": "1"}])
    chat = build_chat_graph(model=ScriptedModel([answer]), critic=critic, max_iters=1, **more)
    return chat.invoke({"messages": [("user", "Well?"), call, result]})["messages"][-1]


def quoting(quotation):
    claims = [{"number": 1, "verdict": "stated", "quotation": quotation}]
    return ScriptedModel([{"claims": claims, "needs": [], "task": "yes", "is_satisfactory": True}])


def citations(result, answer, critic):
    reply = ask_after(result, answer, critic, checks=["grounded"])
    assert reply.response_metadata["reflection"]["approved"]
    return cited(reply.response_metadata["reflection"]["judgements"])


@pytest.mark.parametrize(
    "form", ["{{'kind': <Kind.A: 1>, 'rule': {!r}}}", "rule={!r}", "({!r}, nan)"]
)
def test_a_quotation_is_found_in_whatever_python_prints(form):
    result = ToolMessage(form.format(PASSAGE), tool_call_id="1")
    assert citations(result, "Für Möbel ist sie frei.", quoting(PASSAGE))


def test_a_retrievers_artifact_gives_the_source():
    text = f"{RETURNS.page_content}\n\n{ANSWER}"
    result = ToolMessage(text, artifact=[RETURNS, POSTAGE], tool_call_id="1")
    assert citations(result, ANSWER, quoting(ANSWER)) == [(ANSWER, ANSWER, "postage.md", None)]


def test_of_fields_with_the_same_words_that_of_the_claims_record_is_cited():
    orders = [
        {"id": 3, "status": "not shipped"},
        {"id": 5, "status": "shipped"},
        {"id": 7, "status": "shipped"},
    ]
    result = ToolMessage(json.dumps(orders), tool_call_id="1")
    ((*_, field),) = citations(result, "Order 7 is shipped.", quoting("shipped"))
    assert field == "[2].status"


@pytest.mark.parametrize(
    "password",
    ["correct horse battery9", "Summer(2024)", "ab3d,ef;gh#99", 'ab3d";ef"gh#99', "it's\\gh#99"],
)
def test_a_secret_in_a_tools_result_is_neither_sent_nor_cited(password):
    result = ToolMessage(
        json.dumps({"note": PASSAGE, "db": {"password": password}}), tool_call_id="1"
    )
    critic = ScriptedJudge()
    reply = ask_after(result, "We reset your password.", critic)
    assert password[-5:] not in critic.prompts[0] + json.dumps(reply.response_metadata)


@pytest.mark.parametrize("password", ["Summer(2024)", "Summertime"])
def test_a_secret_that_the_judge_quotes_is_in_no_part_of_the_verdict(password):
    result = ToolMessage(json.dumps({"password": password}), tool_call_id="1")
    for answer in ("unsure", "unsupported"):
        claims = [{"number": 1, "verdict": answer, "quotation": "[secret-1]"}]
        critic = ScriptedModel([{"claims": claims, "needs": [], "is_satisfactory": True}])
        reply = ask_after(result, "Your password was reset.", critic, checks=["grounded"])
        verdict = reply.response_metadata["reflection"]
        assert verdict["judgements"][0]["evidence"] == "[secret]"
        assert "Summer" not in json.dumps(verdict)


def test_a_lone_document_from_a_tool_keeps_its_source():
    result = ToolMessage(str(POSTAGE), tool_call_id="1")
    assert citations(result, ANSWER, ScriptedJudge())[0][2] == "postage.md"


def test_an_answer_that_lacks_the_right_one_is_held_back():
    rule = "Refunds are given within 30 days only."
    needs = [{"need": "No refund", "quotation": rule, "covered": "no"}]
    critic = ScriptedModel([{"needs": needs, "task": "no", "is_satisfactory": False}])
    assert (
        ask_after(ToolMessage(rule, tool_call_id="1"), "You get it.", critic).text != "You get it."
    )
