"""Files and replies that a guess would spoil. The rows in `cases/` are model-labelled."""

import json
import random
import shlex
from collections import Counter
from pathlib import Path

import pytest
import regex

from benchmarks.stub import prompt_of
from reflection_graph import build_chat_graph
from tests.projects import write
from tests.scripts import edit, small_judge
from tests.test_cases import read_rows, rows

POLICY = "A second bag costs 45 euros."


@rows("prose")
def test_findings_are_on_these_lines(shell, row):
    write({row["file"]: row["text"]})
    done = shell("check", row["file"], "--by-line", "--check", row["check"])
    assert done.returncode == (0 if row.get("passes") else 3)
    if "lines" in row:
        found = regex.findall(rf"(?m)^{row['file']}:(\d+):", done.stdout)
        assert list(map(int, found)) == row["lines"]


@pytest.mark.parametrize(
    "row",
    [
        pytest.param(
            row, id=row["id"], marks=[pytest.mark.external] * ("pyproject.toml" in row["files"])
        )
        for row in read_rows("fixes")
    ],
)
def test_fix_writes_only_what_is_right(shell, stub, row):
    write(row["files"])
    stub.script(row["reply"])
    done = shell("fix", *shlex.split(row["args"]), "--critic", "none")
    after = {name: Path(name).read_text() for name in row["files"]}
    if "keeps" in row:
        assert [kept for kept in row["keeps"] if kept not in "".join(after.values())] == []
    elif row.get("untouched"):
        assert (done.returncode, after) == (3, row["files"])
    else:
        assert (done.returncode, after) == (0, row["files"] | row["after"])


@rows("claims")
@pytest.mark.parametrize("command", ["check", "fix"])
def test_no_form_keeps_text_from_the_judge(shell, stub, row, command):
    write({"reply.md": f"{POLICY}\n\n{row['text']}\n", "policy.txt": POLICY})
    doubts = ["free", "refund", "5 euros |", "| 5 euros"]
    stub.script(small_judge("DROP", doubts=doubts))
    options = ["--check", "grounded", "--document", "policy.txt", "--small-model"]
    done = shell(command, "reply.md", *options, "--critic", "none")
    claims = [prompt_of(body).rpartition("Claim: ")[2] for body in stub.requests]
    assert any(doubt in claim for claim in claims for doubt in doubts)
    assert done.returncode == 3 or row["text"] not in Path("reply.md").read_text()


@rows("claims")
def test_a_chat_does_not_pass_what_check_refuses(stub, row):
    stub.script(small_judge(row["text"], doubts=["free", "refund", "| 5 euros"]))
    graph = build_chat_graph(checks=["grounded"], small_model=True, critic=False, max_iters=1)
    answer = graph.invoke({"messages": [POLICY]})["messages"][-1]
    assert not answer.response_metadata["reflection"]["approved"]


def test_exclude_reports_code_and_link_targets_and_asks_no_model_about_them(shell, stub):
    write({"a.md": (before := "Read [the guide](./login.md).\n\n```sh\nbrewctl login\n```\n")})
    done = shell("fix", "a.md", "--check", "exclude=login", "--critic", "none", "--json")
    assert (done.returncode, Path("a.md").read_text(), stub.requests) == (3, before, [])
    assert json.loads(done.stdout)["files"][0]["stop_reason"] == "protected"


@pytest.mark.parametrize(
    ("name", "before"),
    [
        ("a.md", "## We leverage ovens\n\nThey are hot.\n"),
        ("a.md", "| Who | What |\n|---|---|\n| Ann | We leverage ovens |\n"),
        ("a.html", "<h2>We leverage ovens</h2>\n<p>They are hot.</p>\n"),
        ("a.tex", "\\section{We leverage ovens}\n\nThey are hot.\n"),
    ],
)
def test_a_mended_heading_or_cell_gains_no_full_stop(shell, stub, name, before):
    write({name: before})
    stub.script("We use ovens.")
    options = ["--check", "avoid=leverage", "--critic", "none", "--small-model"]
    assert shell("fix", name, *options).returncode == 0
    assert Path(name).read_text() == before.replace("leverage", "use")


def test_an_underline_follows_its_mended_title(shell, stub):
    write({"a.rst": "Use the whitelist\n=================\n\nAdd each host.\n"})
    stub.script(edit("the whitelist", "the list of allowed hosts"))
    assert shell("fix", "a.rst", "--check", "avoid=whitelist", "--critic", "none").returncode == 0
    assert Path("a.rst").read_text().splitlines()[1] == "=" * len("Use the list of allowed hosts")


@pytest.mark.parametrize(
    ("answer", "is_written"),
    [
        ('{"changes": [{"number": 1, "asked_for": true}]}', True),
        ('{"changes": [{"number": 1, "asked_for": false}]}', False),
        ("APPROVE", False),
    ],
)
def test_a_removal_needs_the_judges_word_that_the_task_asks_for_it(shell, stub, answer, is_written):
    kept = "# Ferry\n\nTickets are sold on board.\n"
    write({"a.md": (before := kept + "\nDogs travel free of charge.\n")})
    stub.script(lambda body: answer if "asked_for" in prompt_of(body) else kept)
    options = ["--task", "Remove what it says of dogs", "--check", "include=ferry"]
    shell("fix", "a.md", *options, "--critic", "none")
    assert Path("a.md").read_text() == (kept if is_written else before)


@pytest.mark.parametrize(
    ("name", "before", "reply"),
    [
        ("a.json", '{\n"a": "We leverage it",\n"b": 1\n}\n', '{\n"a": "We use it"\n"b": 1\n}'),
        ("a.yaml", "a: We leverage it\nb: 1\n", "a: We use: it\nb: 1"),
        ("a.toml", 'a = "We leverage it"\nb = 1\n', 'a = "We use it\nb = 1'),
        ("a.py", 'a = "We leverage it"\nb = 1\n', 'a = ("We use it"\nb = 1'),
        ("a.html", "<p>We leverage it.</p>\n<p>B.</p>\n", "<div><p>We use it.</p>\n<p>B.</p>"),
        ("a.tex", "We leverage it.\n\nSo be it.\n", "We {use it.\n\nSo be it."),
        ("a.md", "We leverage it.\n", "<!-- reflection-graph: off -->\nWe leverage it."),
    ],
)
def test_a_revision_that_no_longer_parses_or_hides_the_fault_is_not_written(
    shell, stub, name, before, reply
):
    write({name: before})
    stub.script(f"```\n{reply}\n```")
    done = shell("fix", name, "--check", "exclude=leverage", "--critic", "none")
    assert (done.returncode, Path(name).read_text()) == (3, before)


SAMPLES = {
    "a.md": "# Ferry\n\nWe leverage the pier. Tickets are sold on board.\n\n```sh\nmake ferry\n```\n\n"
    "- Dogs travel free.\n- See [the map](map.md).\n\n| Day | Fare |\n|---|---|\n| Monday | 4 |\n",
    "a.mdx": "import Map from './map';\n\nWe leverage the pier.\n\n<Map zoom={3} />\n\nDogs travel free.\n",
    "a.rst": "Ferry\n=====\n\nWe leverage the pier.\n\n.. code-block:: sh\n\n   make ferry\n\nDogs travel free.\n",
    "a.html": "<h1>Ferry</h1>\n<p>We leverage the pier.</p>\n<pre>make ferry</pre>\n<p>Dogs travel free.</p>\n",
    "a.tex": "\\begin{document}\nWe leverage the pier.\n\nDogs travel free.\n\\end{document}\n",
    "a.yaml": "name: ferry\nmotto: We leverage the pier\nport: 8080\nfares:\n  - 4\n  - 9\n",
    "a.csv": "id,text\n1,We leverage the pier\n2,ships today\n3,ships today\n",
    "a.py": "class Ferry:\n    # We leverage the pier.\n    def sail(self):\n        return 1\n\n"
    "    def moor(self):\n        return 2\n",
}
STRAY_LINES = ["I'm sorry, but I can't help.", "...", "# rest unchanged", "```", "[1] We use it."]


def spoil(text, chance):
    """A reply that mends the fault, and drops, swaps, cuts short or adds lines as it goes."""
    lines = text.replace("leverage", "use").splitlines()
    for _ in range(chance.randrange(4)):
        at = chance.randrange(len(lines) + 1)
        old = lines[at : at + chance.choice([1, 1, 3, 99])]
        cut_short = [line[: len(line) // 2] for line in old]
        new = chance.choice([[], old[::-1], cut_short, [chance.choice(STRAY_LINES)], old + old])
        lines[at : at + len(old)] = new
    return chance.choice(["{}", "````\n{}\n````", "Here it is:\n\n{}"]).format("\n".join(lines))


@pytest.mark.parametrize("name", SAMPLES)
def test_whatever_the_reply_all_that_had_no_finding_is_still_there(shell, stub, name):
    before = SAMPLES[name]
    sound = regex.sub(r"(?m)(?:^motto: |^1,|# |<p>)?We leverage the pier\.?(?:</p>)?", "", before)
    tokens = regex.compile(r"\w+|[^\w\s`|=-]")
    outcomes = set()
    for seed in range(10):
        chance = random.Random(f"{name} {seed}")
        write({name: before})
        stub.script(*(spoil(before, chance) for _ in range(3)))
        done = shell("fix", name, "--check", "exclude=leverage", "--critic", "none")
        after = Path(name).read_text()
        assert done.returncode == (3 if after == before else 0)
        assert not Counter(tokens.findall(sound)) - Counter(tokens.findall(after)), after
        outcomes.add(done.returncode)
    assert 0 in outcomes
