"""A file that is edited in place keeps its form."""

from hypothesis import given
from hypothesis import strategies as st

from reflection_graph.io.in_place import TextFile


@given(st.lists(st.tuples(st.sampled_from(["", " ", "a", "b "]), st.sampled_from(["\n", "\r\n"]))))
def test_every_line_keeps_its_own_end(tmp_path_factory, lines):
    path = tmp_path_factory.mktemp("file") / "f.txt"
    text = "".join(map("".join, lines))
    path.write_bytes(f"{text}old\r\n{text}".encode())
    file = TextFile(path)
    file.write(file.text.strip("\n").rstrip().replace("old", "new"))
    assert path.read_bytes() == f"{text}new\r\n{text}".encode()
