import ast
import asyncio
import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from langgraph_sdk import get_sync_client
from mcp import Client

from benchmarks.cluster import free_port
from benchmarks.stub import Stub, is_critic, prompt_of
from tests.scripts import ALL_MET, wait_until

pytestmark = pytest.mark.external

ROOT = Path(__file__).parents[1]


def reply(body):
    return "APPROVE" if is_critic(body) else "Tea is green [1]."


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("studio"), free_port()
    shutil.copy(ROOT / "langgraph.json", folder)
    shutil.copytree(ROOT / "reflection_graph", folder / "reflection_graph")
    (folder / "docs").mkdir()
    (folder / "docs" / "tea.md").write_text("Tea is green.")
    (folder / "reflection-graph.toml").write_text(
        "[profiles.tea]\nsources = 'docs'\nmax_calls = 40"
    )
    with Stub(reply) as stub, (folder / "log").open("w") as log:
        environment = os.environ | {
            "OPENAI_BASE_URL": stub.url,
            "OPENAI_API_KEY": "key",
            "REFLECTION_GRAPH_HOME": str(folder / "home"),
            "REFLECTION_GRAPH_PROFILE": "tea",
            "REFLECTION_GRAPH_REVIEW": "unapproved",
            "LANGGRAPH_NO_VERSION_CHECK": "true",
            "LANGGRAPH_CLI_NO_ANALYTICS": "1",
            "LANGSMITH_TRACING": "false",
        }
        command = [
            Path(sys.executable).with_name("langgraph"),
            "dev",
            "--no-browser",
            "--no-reload",
            "--port",
            str(port),
        ]
        server = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=log, stderr=log, start_new_session=True
        )
        client = get_sync_client(url=f"http://127.0.0.1:{port}", api_key=None)

        def ready():
            assert server.poll() is None, (folder / "log").read_text()
            with suppress(Exception):
                return client.assistants.search()

        try:
            wait_until(ready)
            yield client, stub
        finally:
            os.killpg(server.pid, signal.SIGKILL)
            server.wait()
    assert "Blocking call" not in (folder / "log").read_text()


def test_schemas_make_a_form(studio):
    client, _ = studio
    (assistant,) = client.assistants.search(graph_id="reflection")
    schemas = client.assistants.get_schemas(assistant["assistant_id"])
    assert set(schemas["input_schema"]["properties"]) == {
        "task",
        "initial_draft",
        "documents",
        "criteria",
        "checks",
        "kind",
    }
    assert {"model", "critic", "max_iters", "max_cost"} <= set(
        schemas["context_schema"]["properties"]
    )


def test_streamed_run_then_a_second_task_on_the_thread(studio):
    client, stub = studio
    thread = client.threads.create()["thread_id"]
    first = {"task": "first", "criteria": ["first"], "checks": ["regex=Tea"]}
    events = list(
        client.runs.stream(
            thread, "reflection", input=first, stream_mode=["updates", "messages-tuple"]
        )
    )
    assert [node for e in events if e.event == "updates" for node in e.data][:3] == [
        "start",
        "generate",
        "reflect",
    ]
    assert (
        "".join(e.data[0]["content"] for e in events if e.event == "messages")
        == "Tea is green [1]."
    )
    result = client.runs.wait(thread, "reflection", input={"task": "second"})
    assert (result["iterations"], result["approved_by"]) == (1, ["critic"])
    assert "first" not in "".join(map(prompt_of, stub.requests[-2:]))


def test_review_and_context(studio):
    client, _ = studio
    thread = client.threads.create()["thread_id"]
    paused = client.runs.wait(
        thread, "reflection", input={"task": "x", "checks": ["json"]}, context={"max_iters": 1}
    )
    assert (paused["iterations"], paused["stop_reason"]) == (1, None)
    assert (
        client.runs.wait(thread, "reflection", command={"resume": "approve"})["stop_reason"]
        == "overridden"
    )


def test_research_graph_reads_the_servers_folder(studio):
    result = studio[0].runs.wait(None, "research", input={"task": "What colour is tea?"})
    assert (result["approved"], result["sources"][0]["file"]) == (True, "tea.md")


def test_assistants_checks_count_and_no_lesson_crosses_threads(studio):
    client, stub = studio
    context = {"checks": ["include=milk"], "criteria": ["Names a cup"]}
    assistant = client.assistants.create("reflection", context=context, name="milk")["assistant_id"]
    results = []
    try:
        for _ in range(2):
            stub.script("Tea.", "Tea with milk.", ALL_MET)
            thread = client.threads.create()["thread_id"]
            results.append(client.runs.wait(thread, assistant, input={"task": "Describe a brew"}))
            assert "Names a cup" in prompt_of(stub.requests[2])
    finally:
        stub.script(reply)
    assert [result["draft"] for result in results] == ["Tea with milk."] * 2
    assert [lesson["status"] for lesson in results[1]["lessons"]] == ["confirmed"]
    assert client.store.list_namespaces()["namespaces"] == []


def test_chat_streams_one_reply_and_revises_it_on_a_follow_up(studio):
    client, stub = studio
    thread, context = client.threads.create()["thread_id"], {"checks": ["include=tea"]}

    def say(text):
        how = {"stream_mode": ["messages-tuple", "custom"], "stream_subgraphs": True}
        given = {"messages": [{"role": "user", "content": text}]}
        return list(client.runs.stream(thread, "chat", input=given, context=context, **how))

    try:
        stub.script("Rejected milk.", "Green tea, served hot.", "APPROVE", "Tea.", "APPROVE")
        events = say("Describe a drink")
        say("make it shorter")
        assert "Green tea, served hot." in prompt_of(stub.requests[3])
    finally:
        stub.script(reply)
    tokens = [e.data[0]["content"] for e in events if e.event.startswith("messages")]
    assert tokens == ["Green tea, served hot."]
    assert [e.data for e in events if e.event.startswith("custom")][-1]["approved"]
    messages = client.threads.get_state(thread)["values"]["messages"]
    assert [message["content"] for message in messages[1::2]] == ["Green tea, served hot.", "Tea."]
    assert messages[-1]["response_metadata"]["reflection"]["approved_by"] == ["checks", "critic"]


def test_chat_says_why_it_refuses_an_image(studio):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    with pytest.raises(Exception, match="only text can be judged"):
        studio[0].runs.wait(
            None, "chat", input={"messages": [{"role": "user", "content": [image]}]}
        )


def test_agent_can_choose_and_call_each_graph_over_mcp(studio):
    async def use():
        async with Client(str(studio[0].http.client.base_url.join("/mcp"))) as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            written = await client.call_tool("reflection", {"task": "x", "checks": ["include=tea"]})
            said = await client.call_tool("chat", {"messages": [{"role": "user", "content": "Hi"}]})
            return tools, written, said

    tools, written, said = asyncio.run(use())
    for name, graph in json.loads((ROOT / "langgraph.json").read_text())["graphs"].items():
        assert tools[name].description == graph["description"]
    assert tools["reflection"].input_schema["required"] == ["task"]
    result = ast.literal_eval(written.content[0].text)
    assert (result["draft"], result["approved"]) == ("Tea is green [1].", True)
    assert ast.literal_eval(said.content[0].text)["messages"][-1]["content"] == "Tea is green [1]."
