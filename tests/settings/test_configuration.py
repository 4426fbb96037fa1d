"""One definition of "done", in a file."""

import inspect
import json

import pytest

from benchmarks.stub import Fail, prompt_of
from reflection_graph import SetupError, build_chat_graph, build_graph, run_batch
from reflection_graph.settings import keys, named_or_found
from reflection_graph.testing import ScriptedModel
from tests.scripts import ALL_MET, TASK

NAME = "reflection-graph.toml"
TEAM = """
model = "team-model"
critic = false
max_iters = 1
checks = ["exclude=cheap"]

[profiles.tea]
max_iters = 2
checks = ["include=tea"]
"""


@pytest.fixture
def below(folder, monkeypatch):
    (deep := folder / "a" / "b").mkdir(parents=True)
    monkeypatch.chdir(deep)
    return deep


def checks_of(result):
    return [check["name"] for check in result["rounds"][0]["checks"]]


def test_keys_are_the_arguments_of_build_graph_that_a_file_can_hold():
    objects = {"rate_limiter", "checkpointer", "store", "config", "profile"}
    assert keys.KEYS.keys() == inspect.signature(build_graph).parameters.keys() - objects


def test_python_reads_only_a_file_that_is_named_and_its_arguments_win(folder):
    (folder / NAME).write_text(TEAM)

    def run(**options):
        return build_graph(model=ScriptedModel(list("abcd")), **options).invoke(TASK)

    assert checks_of(run(critic=False, checks=["json"])) == ["json"]
    result = run(config=NAME, profile="tea", checks=["json"])
    assert (checks_of(result), result["iterations"]) == (
        ["exclude=cheap", "include=tea", "json"],
        2,
    )
    assert run(config=NAME, profile="tea", max_iters=3)["iterations"] == 3
    with pytest.raises(SetupError, match="Name the file"):
        run(profile="tea")


def test_chat_and_batch_take_a_file_too(folder, stub):
    (folder / NAME).write_text(f"review = 'unapproved'\ndocuments = ['facts.txt']\n{TEAM}")
    (folder / "facts.txt").write_text("Tea is green.")
    (folder / "in.csv").write_text("task\nWrite")
    stub.script("Tea.")
    assert build_chat_graph(config=NAME).invoke({"messages": ["Hi"]})["messages"][-1].text == "Tea."
    assert run_batch("in.csv", "out.csv", config=NAME, profile="tea")["approved"] == 1
    asked = [(body["model"], prompt_of(body).count("is green")) for body in stub.requests]
    assert asked == [("team-model", 1)] * 2


def test_shell_finds_it_upward_and_a_flag_beats_a_variable_which_beats_it(
    folder, below, stub, shell, monkeypatch
):
    project = TEAM.replace("[profiles", "[tool.reflection-graph.profiles")
    (folder / "pyproject.toml").write_text(f"[tool.reflection-graph]{project}")
    (below / "pyproject.toml").write_text("[project]\ndependencies = ['reflection-graph']")
    (below.parent / "pyproject.toml").write_text("not TOML")
    stub.script("Tea.")
    result = json.loads(shell("run", "Write", "--profile", "tea", "--json").stdout)
    assert checks_of(result) == ["exclude=cheap", "include=tea"]
    monkeypatch.setenv("REFLECTION_GRAPH_MODEL", "own")
    shell("run", "Write")
    shell("run", "Write", "-m", "typed")
    assert [body["model"] for body in stub.requests] == ["team-model", "own", "typed"]
    assert shell("check", "-", stdin=b"cheap").returncode == 3
    assert (
        shell("check", "-", "--config", "none", "--check", "words=1", stdin=b"cheap").returncode
        == 0
    )


@pytest.mark.external
def test_paths_start_at_the_file_also_after_a_resume(folder, below, stub, shell):
    (folder / "schema.json").write_text('{"type": "array"}')
    (folder / "style.md").write_text("House style.")
    (folder / "valid.sh").write_text("grep -q 1 $1")
    (below / "own.json").write_text('{"minItems": 1}')
    (folder / NAME).write_text(
        "critic = 'none'\nkind = 'text'\ndocuments = ['style.md']\n"
        "checks = ['json-schema=schema.json', 'command=sh valid.sh {}']\n"
        "[prompts]\nwriter = 'Be brief.'"
    )
    stub.script("[2]", Fail(400), "[1]")
    first = shell("run", "Write", "--check", "json-schema=own.json", "--thread", "t")
    assert first.returncode == 1, first.stderr
    assert (shell("resume", "t").stdout, stub.requests[0]["messages"][0]["content"]) == (
        "[1]\n",
        "Be brief.",
    )
    assert "House style." in prompt_of(stub.requests[0])


def test_check_passes_over_what_only_a_loop_can_use(folder, stub, shell):
    (folder / "docs").mkdir()
    (folder / NAME).write_text(
        "sources = 'docs'\nrevise = true\nreview = true\ncriteria = ['Kind']"
    )
    stub.script(ALL_MET)
    assert shell("check", "-", stdin=b"Thank you.").returncode == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max-iters = 2", "unknown key 'max-iters'. Did you mean 'max_iters'"),
        ("[profiles.unused]\ncriterions = []", "profile unused: .* Did you mean 'criteria'"),
        ("max_output_token = 5", "Did you mean 'max_output_tokens'"),
        ("temperature = nan", "temperature must be a number"),
        ("checks = []\n[tool.reflection-graph.profiles.x]", "checks outside"),
        ("[tool.reflection_graph]", "with a hyphen"),
        ("[profile.blog]", "Did you mean 'profiles'"),
        ("[prompts]\nwritter = 'x'", "Did you mean 'writer'"),
        ("checks = 'json'", "checks must be a list of texts"),
        ("max_iters = true", "max_iters must be a whole number"),
        ("profiles = ['blog']", "as a table"),
        ('checks = ["regex=\\d"]', "is not TOML: .*line 1"),
        ("api_key = 'hunter2'", "no file may hold a key"),
        ("[profiles.x]\nOPENAI_API_KEY = 'hunter2'", "no file may hold a key"),
        ("base_url = 'http://127.0.0.1:9'", "Set OPENAI_BASE_URL"),
        ("checks = ['sql=postgresql://me:hunter2@127.0.0.1/db']", "no file may hold a password"),
    ],
)
def test_mistake_is_named_with_its_file_and_no_secret_is_repeated(folder, text, message):
    (folder / NAME).write_text(text)
    with pytest.raises(SetupError, match=f"^{NAME}.*{message}") as raised:
        build_graph(config=NAME)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    "line",
    [
        "documents = ['../private.txt']",
        "sources = '/'",
        "sandbox = 'none'",
        "checks = [' sql =postgresql://me@127.0.0.1:9/db']",
    ],
)
@pytest.mark.parametrize("profile", [None, "p"])
def test_only_a_named_file_may_reach_out(folder, line, profile):
    (folder / NAME).write_text(f"[profiles.p]\n{line}" if profile else line)
    with pytest.raises(SetupError, match="You did not name"):
        named_or_found(None, profile)
    assert len(named_or_found(NAME, profile)) == 1


def test_unknown_profile_and_missing_file(folder):
    with pytest.raises(SetupError, match=r"There is no reflection-graph\.toml"):
        named_or_found(None, "tea")
    with pytest.raises(SetupError, match=r"Cannot read other\.toml"):
        build_graph(config="other.toml")
    (folder / NAME).write_text(TEAM)
    with pytest.raises(SetupError, match=r"no profile 'teas'\. Did you mean 'tea'"):
        named_or_found(None, "teas")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_file_as_windows_saves_it(folder, encoding):
    (folder / NAME).write_text("criteria = ['Größe']\nmax_iters = 2\n", encoding, newline="\r\n")
    assert named_or_found(None, None) == {"criteria": ["Größe"], "max_iters": 2}


def test_typed_check_does_not_take_the_place_of_the_files_own(folder, below, shell):
    (folder / NAME).write_text("checks = ['json-schema=schema.json']")
    (folder / "schema.json").write_text('{"type": "array"}')
    (below / "schema.json").write_text("{}")
    assert shell("check", "-", "--check", "json-schema=schema.json", stdin=b"1").returncode == 3
