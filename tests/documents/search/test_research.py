import unicodedata

import docx
import pytest
from fpdf import FPDF
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver

from reflection_graph import SetupError, build_graph, resume_command
from reflection_graph.checks.base import CheckInput
from reflection_graph.checks.citations import citation_check
from reflection_graph.documents.search.index import FolderIndex
from reflection_graph.documents.search.passages import split_passages
from reflection_graph.documents.text import words
from reflection_graph.testing import ScriptedModel
from tests.scripts import loop

QUESTION = {"task": "When was the maker of Zest born?"}
GAP = {"missing": "Her birth", "conflicts": "", "queries": ["Ada Quill"], "enough": False}
ENOUGH = {"missing": "", "conflicts": "1950 or 1951", "queries": [], "enough": True}


@pytest.fixture
def library(folder):
    (folder / "zest.md").write_text("Zest is a drink. Its maker is Ada Quill.")
    (folder / "ada.txt").write_text("Ada Quill (1950) is a chemist.")
    return folder


def test_research_finds_the_gap_and_the_answer_cites_it(library):
    result, writer, critic = loop(
        ["In 1949 [2].", "In 1950 [2]."], [GAP, ENOUGH, "APPROVE"], QUESTION, sources=library
    )
    assert [(s["id"], s["file"], s["cited"]) for s in result["sources"]] == [
        (1, "zest.md", False),
        (2, "ada.txt", True),
    ]
    assert "1949 is not in [2]" in result["rounds"][0]["critique"]
    assert (result["approved"], result["usage"]["calls"]) == (True, 5)
    assert "1950 or 1951" in writer.prompts[0]
    assert "is a chemist" in critic.prompts[-1]


def test_research_is_bounded():
    counter = iter(range(99))
    result, _, _ = loop(
        ["So [1]."],
        [GAP, GAP, "APPROVE"],
        sources=lambda query: [f"text {next(counter)}" for _ in range(9)],
    )
    assert (len(result["research"]), len(result["sources"]), result["approved"]) == (3, 6, True)


def test_research_leaves_calls_for_the_answer(library):
    result, _, _ = loop(
        ["The sources do not answer this."], ["APPROVE"], QUESTION, sources=library, max_calls=2
    )
    assert (result["approved"], len(result["research"])) == (True, 1)


def test_research_is_checkpointed_and_takes_a_retriever():
    retriever = RunnableLambda(lambda query: [Document(f"On {query}", metadata={"source": "web"})])
    critic, config = ScriptedModel([GAP, ENOUGH, "APPROVE"]), {"configurable": {"thread_id": "1"}}
    graph = build_graph(
        model=ScriptedModel(["So [2]."]),
        critic=critic,
        sources=retriever,
        checkpointer=InMemorySaver(),
    )
    for _, update in graph.stream(QUESTION, config, subgraphs=True, durability="sync"):
        if "assess" in update:
            break
    result = graph.invoke(resume_command(graph.get_state(config)), config)
    assert (result["approved"], result["sources"][1]["file"], len(critic.prompts)) == (
        True,
        "web",
        3,
    )


@pytest.mark.parametrize(
    ("draft", "fault"),
    [
        ('It cost 1200 euros [1]. She called it "a fine day" [2].', ""),
        ("It cost 1,200 euros. [1]", ""),
        ("1. It cost 1200 [1, 2].", ""),
        ('She said "It was a fine day. We won" [2].', ""),
        ("The sources do not answer this.", ""),
        ("It cost a lot.", "No source is cited"),
        ("It cost a lot [3].", "[3] is not one of the sources"),
        ("It cost 1200 euros [2].", "It is in [1]"),
        ("It cost 120 euros [1].", "The number 120"),
        ('She called it "a fine night" [2].', "The quotation"),
        ("The sources do not say. It was 77.", "The number 77"),
    ],
)
def test_citation_check(draft, fault):
    texts = ["It cost 1,200 euros.", "It was a fine day. We won."]
    sources = [{"id": n, "title": "t", "text": text} for n, text in enumerate(texts, 1)]
    result = citation_check(sources, False).run(CheckInput(draft))
    assert result.passed == (not fault)
    assert fault in result.feedback


def test_every_format_and_script_is_searchable_and_a_bad_file_is_named(folder, caplog):
    (folder / "a.html").write_text("<script>hidden</script><p>An <b>otter</b>.</p>")
    (folder / "b.md").write_text("東京は日本の首都です。")
    (folder / "broken.pdf").write_text("not a pdf")
    document = docx.Document()
    document.add_table(1, 1).cell(0, 0).text = "A badger."
    document.save(folder / "c.docx")
    pdf = FPDF()
    pdf.add_page()
    pdf.set_font("helvetica")
    pdf.cell(text="A heron.")
    pdf.output(folder / "d.pdf")
    index = FolderIndex(folder)
    index.refresh()
    queries = ["otters", "日本の首都はどこ", 'badger" OR (', "heron", "hidden"]
    assert [[hit["file"] for hit in index.search(q, 3)] for q in queries] == [
        ["a.html"],
        ["b.md"],
        ["c.docx"],
        ["d.pdf"],
        [],
    ]
    assert "broken.pdf" in caplog.text


def test_index_follows_changes_and_reads_nothing_twice(library):
    assert [FolderIndex(library).refresh() for _ in range(2)] == [2, 0]
    (library / "zest.md").unlink()
    (library / "ada.txt").write_text("Ada is a pilot.")
    index = FolderIndex(library)
    assert index.refresh() == 1
    assert [len(index.search(word, 3)) for word in ("drink", "chemist", "pilot")] == [0, 0, 1]
    index.file.write_bytes(b"damaged" * 999)
    assert index.refresh() == 1


def test_links_out_of_the_folder_are_not_followed(library):
    (inner := library / "inner").mkdir()
    (inner / "file.md").symlink_to(library / "zest.md")
    (inner / "folder").symlink_to(library)
    with pytest.raises(SetupError, match="no readable document"):
        FolderIndex(inner).refresh()


@pytest.mark.parametrize(
    ("text", "legacy"),
    [
        ("# Café\nThe naïve cook’s crème brûlée costs 5 €.\n", "cp1252"),
        ("Größe: süß\n", "cp1252"),
        ("# Чай\nЗелёный чай — это напиток.\n", "cp1251"),
    ],
)
def test_encodings_give_the_same_passages(folder, text, legacy):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", legacy):
        (folder / encoding).mkdir()
        (folder / encoding / "doc.md").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    (folder / "doc.md").write_text(unicodedata.normalize("NFD", text))
    index = FolderIndex(folder)
    index.refresh()
    assert [(hit["title"], hit["text"]) for hit in index.search(text, 9)] == split_passages(
        text, "doc"
    ) * 6


@given(
    st.lists(st.sampled_from(["tea ", "milk. ", "\n\n", "茶", "long " * 200]), max_size=20).map(
        "".join
    )
)
def test_passages_are_bounded_and_lose_no_word(text):
    found = [words(body) for _, body in split_passages(text, "doc")]
    assert [word for passage in found for word in passage] == words(text)
    assert all(len(passage) <= 180 for passage in found)
