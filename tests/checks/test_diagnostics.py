"""What a linter prints about the draft's file becomes places in the draft."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reflection_graph.checks import parse_check
from reflection_graph.checks.base import CheckInput, DraftFile
from reflection_graph.checks.diagnostics import build_failure, parse_diagnostics
from reflection_graph.documents.io.in_place import TextFile
from reflection_graph.sandbox.result import ProcessResult
from reflection_graph.sandbox.scratch import Sandbox
from tests.projects import write

DRAFT = "We don't  leverage it!\nÉté à Noël 😀😀 we go on.\n\nEnd"
SANDBOX_MODES = [pytest.param("bubblewrap", marks=pytest.mark.external), "none"]


def find_places(output, draft=DRAFT, draft_path="docs/a.md"):
    """Return the text of each place in the draft that a linter's output points at."""
    subject = CheckInput(draft)
    ran = ProcessResult(1, output, "", None, working_folder="/project")
    failure = build_failure("", parse_diagnostics(ran, draft_path, subject), subject)
    return [draft[start:end] for start, end in failure.spans]


def judge_file(spec, name, mode="none", in_place=True):
    """Run a check on a file as it stands, and return the result and the draft."""
    file = TextFile(Path(name))
    sandbox = Sandbox(mode, file=file.path.absolute(), in_place=True) if in_place else Sandbox(mode)
    draft = file.text.strip()
    subject = CheckInput(draft, file=DraftFile(file.path, file.to_bytes, file.leading_lines))
    return parse_check(spec, sandbox).run(subject), draft


@pytest.mark.parametrize(
    ("position", "expected"),
    [
        ("1:11: bad", ["leverage"]),
        ("1:14:bad", ["leverage"]),
        ("1:4 MD001 bad", ["don't"]),
        ("1:9: at white space", ["leverage"]),
        ("1:22: at a mark", ["!"]),
        ("1:99: past the end", ["it"]),
        ("2:15: in characters, 'we'", ["we"]),
        ("2:25: in bytes, 'we'", ["we"]),
        ("2:17: in UTF-16, 'we'", ["we"]),
        ("2:10: in bytes", ["Noël"]),
        ("1: no column", ["We don't  leverage it!"]),
        ("1:0: no column", ["We don't  leverage it!"]),
        ("3:1: blank", [""]),
        ("5:1: end of file", ["End"]),
        ("0: no such line", []),
        ("50:1: no such line", []),
        ("1:1:", []),
        ("9" * 5000 + ": no number", []),
    ],
    ids=lambda value: str(value)[:30],
)
def test_position_gives_a_word_or_a_line(position, expected):
    assert find_places(f"docs/a.md:{position}") == expected


@pytest.mark.parametrize(
    "name",
    ["./docs/a.md", "/project/docs/a.md", "../project/docs/a.md", "<stdin>", "-", "\x1b[1mstdin"],
)
def test_any_spelling_of_the_file_counts(name):
    assert find_places(f"{name}:4:1: bad\r\n") == ["End"]


@pytest.mark.parametrize("name", ["a.md", "old/docs/a.md", "stdin.md", "b.md:1: see docs/a.md"])
def test_another_file_does_not_count(name):
    assert find_places(f"{name}:4:1: bad") == []


def test_name_may_look_like_a_position():
    assert find_places("at 10:30:00 b.md:4:1: bad", draft_path="at 10:30:00 b.md") == ["End"]


@given(st.lists(st.text("aé語𝒳", min_size=1, max_size=4), min_size=1, max_size=6), st.data())
def test_quoted_word_is_found_by_a_column_in_any_unit(words, data):
    index = data.draw(st.integers(0, len(words) - 1))
    before = "".join(f"{word} " for word in words[:index])
    widths = [len(before), len(before.encode()), len(before.encode("utf-16-le")) // 2]
    column = data.draw(st.sampled_from(widths)) + 1
    assert find_places(f"-:1:{column}: '{words[index]}'", " ".join(words)) == [words[index]]


@pytest.mark.parametrize("mode", SANDBOX_MODES)
@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("file", ['"$1"', '"./$1"', '"$PWD/$1"', "-"])
def test_command_gives_places_below_the_files_blank_lines(folder, file, in_place, mode):
    write({"lint.sh": f"! grep -Hn bad -- {file} >&2", "-a.md": "\n\nbad one\ngood\nbad two\n"})
    result, draft = judge_file("command=sh lint.sh {}", "-a.md", mode, in_place)
    assert [draft[start:end] for start, end in result.spans] == ["bad one", "bad two"]
    assert result.notes == ["bad one", "bad two"]


def judge_output(output, exit_code=1):
    write({"lint.sh": f"cat <<END\n{output}\nEND\nexit {exit_code}"})
    return parse_check("command=sh lint.sh {}", Sandbox("none")).run(CheckInput(DRAFT))


def test_fewer_findings_are_closer_to_passing(folder):
    outputs = ["$1:1: a", "$1:1: a\n$1:2: b", "It crashed."]
    one, two, crashed = (judge_output(output).distance for output in outputs)
    assert one < two < crashed


def test_exit_code_alone_decides(folder):
    result = judge_output("$1:1: a warning", exit_code=0)
    assert result.passed and not result.spans


def test_notes_count_only_where_nothing_else_is_reported(folder):
    assert judge_output("$1:1: error: a\n$1:2: note: b").notes == ["error: a"]
    assert judge_output("$1:2: note: b").notes == ["note: b"]


@pytest.mark.parametrize(
    ("name", "placeholder", "expected"),
    [("a.md", "{}", "solution.md"), ("a.md", "{}.js", "solution.js"), ("a.b;c", "{}", "solution")],
)
def test_command_alone_gets_the_files_suffix(folder, name, placeholder, expected):
    write({name: "Text"})
    result, _ = judge_file(f"command=test {placeholder} = {expected}", name, in_place=False)
    assert result.passed


@pytest.mark.parametrize("mode", SANDBOX_MODES)
@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("content", [b"\r\nif a\r\nfi  ", "\nÉté\n\n".encode("utf-16")])
def test_command_sees_the_real_bytes_in_the_file_and_on_stdin(folder, content, in_place, mode):
    write({"same.sh": 'cmp "$1" "$2" && cmp "$1" -'})
    for name in ("a.txt", "expected"):
        Path(name).write_bytes(content)
    result, _ = judge_file("command=sh same.sh expected {}", "a.txt", mode, in_place)
    assert result.passed, result.feedback


def test_ruff_sees_that_the_final_newline_is_missing(folder):
    write({"ruff.toml": "lint.select = ['W292']", "a.py": "\nx = 1\ny = 2"})
    result, draft = judge_file("ruff", "a.py")
    assert "W292" in result.feedback
    assert [draft[start:end] for start, end in result.spans] == ["y = 2"]


@pytest.mark.parametrize("spec", ["ruff", "mypy"])
def test_linter_alone_points_below_the_files_blank_lines(folder, spec):
    write({"a.py": "\n\nx = absent\ny = 2\nz = 3\n"})
    result, _ = judge_file(spec, "a.py", in_place=False)
    assert "(line 3: x = absent)" in result.feedback


@pytest.mark.parametrize(("module", "in_place"), [("a", True), ("solution", False)])
def test_tests_see_the_real_bytes(folder, module, in_place):
    content = b"x = 1\r\ny = 2"
    Path("a.py").write_bytes(content)
    test = f"assert open({module}.__file__, 'rb').read() == {content}"
    write({"test_a.py": f"import {module}\ndef test_it(): {test}"})
    result, _ = judge_file("pytest=test_a.py", "a.py", in_place=in_place)
    assert result.passed, result.feedback
