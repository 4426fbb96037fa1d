"""`fix` with no model on a documentation site, judged by its own generator and by other parsers.

The 20 commonest content words are replaced in a copy of the repository. The site is built before and
after, and the two builds are compared.
"""

import argparse
import shlex
import shutil
import subprocess
import tempfile
from collections import Counter
from contextlib import chdir
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

import regex

import reflection_graph
from benchmarks.prose import markdown_prose, rst_prose
from reflection_graph.documents.text import STOP_WORDS
from reflection_graph.testing import ScriptedModel

WORDS = 20
MARK = "zq"  # is added to each word, so that every replacement can be told in the built site
NO_CONTENT = STOP_WORDS | set(
    regex.split(" ", "also each more only other some such were been must")
)
STANDS_ALONE = regex.compile(r"""(?<![^\s("“])\p{L}++(?=[.,;:!?)"”]*+(?:\s|\Z))""")
HEADING = regex.compile(r"(?m)^#++ .*|^\S.*\n(?:={3,}|-{3,}|~{3,})$")
TAG = regex.compile(r"(?s)\{%.*?%\}|\{\{[<%].*?[>%]\}\}")  # what lies between two still counts
WARNING = regex.compile(r"(?i)warn|error|does not contain|no such anchor|not found")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.code, self.targets, self.ids = [], [], set()
        self.depth = 0
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        values = dict(attributes)
        if tag in ("pre", "code"):
            self.code += [] if self.depth else [""]
            self.depth += 1
        self.ids.update(filter(None, map(values.get, ("id", "name"))))
        if tag in ("a", "img"):
            self.targets += filter(None, map(values.get, ("href", "src")))

    def handle_endtag(self, tag):
        self.depth -= tag in ("pre", "code") and self.depth > 0

    def handle_data(self, data):
        if self.depth:
            self.code[-1] += data


class Build:
    def __init__(self, command, out):
        words = [word.replace("OUT", str(out)) for word in shlex.split(command)]
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        lines = (done.stdout + done.stderr).replace(str(out), "OUT").splitlines()
        self.warnings = Counter(
            regex.sub(rf"(?i)\d+|{MARK}", "", line) for line in lines if WARNING.search(line)
        )
        self.pages = {
            f"/{path.relative_to(out)}": Page(path.read_text("utf-8", "replace"))
            for path in out.rglob("*.html")
        }
        if not self.pages:
            raise SystemExit("\n".join(["Nothing was built.", *lines[-20:]]))

    def count(self, list_items):
        return Counter(
            (name, x) for name, page in self.pages.items() for x in list_items(name, page)
        )

    def code(self):
        return self.count(lambda name, page: page.code)

    def targets(self):
        """Within the site, a fragment may follow its heading."""

        def as_before(target):
            page, _, fragment = target.partition("#")
            return page, fragment if "//" in page else fragment.replace(MARK, "")

        return self.count(lambda name, page: map(as_before, page.targets))

    def broken(self):
        def in_page(name, page):
            for target in page.targets:
                url = urlsplit(urljoin(name, target))
                path = url.path.rstrip("/")
                known = [self.pages.get(path + end) for end in ("", "/index.html", ".html")]
                found = next(filter(None, known), None)
                if (
                    found
                    and url.fragment
                    and not url.netloc
                    and unquote(url.fragment) not in found.ids
                ):
                    yield target.replace(MARK, "")

        return self.count(in_page)


def plain_words(folder):
    """The words that stand alone in running text, as markdown-it-py and docutils find that."""
    words = Counter()
    with tempfile.TemporaryDirectory() as temporary:
        for path in (*folder.rglob("*.md"), *folder.rglob("*.markdown"), *folder.rglob("*.rst")):
            without_headings = Path(temporary, "page")
            without_headings.write_text(drop_headings(path), "utf-8")
            prose = (rst_prose if path.suffix == ".rst" else markdown_prose)(without_headings)
            words.update(STANDS_ALONE.findall(prose.lower()))
    return words


def drop_headings(path):
    source = regex.sub(r"(?s)\A(---|\+\+\+)\n.*?\n\1\n", "", path.read_text("utf-8"))
    return HEADING.sub("", TAG.sub("x", source))


def show(label, differences):
    print(f"{label}: {differences.total()}")
    for difference in list(differences)[:8]:
        print(f"    {str(difference)[:300]}")


def measure(args, temporary):
    for command in ("init -q", "add -A", "-c user.name=x -c user.email=x commit -q -m before"):
        subprocess.run(["git", *command.split()], check=True)
    before = Build(args.build, temporary / "before")
    counts = plain_words(args.docs)
    common = (word for word, _ in counts.most_common() if len(word) > 3 and word not in NO_CONTENT)
    words = [next(common) for _ in range(WORDS)]
    checks = [f"avoid={word}->{word}{MARK}" for word in words]
    writer = ScriptedModel([""] * 10_000)  # it is asked only for what was left, and gives nothing
    result = reflection_graph.fix(args.docs, checks=checks, model=writer, critic=False, max_iters=1)
    after = Build(args.build, temporary / "after")

    files = result["files"]
    written = sum(file["written"] for file in files)
    print(f"Files: {len(files)}, {written} written, {sum(x['approved'] for x in files)} approved")
    show("Errors", Counter(f"{x['file']}: {x['error']}" for x in files if x["error"]))
    print(f"Pages built: {len(before.pages)} and {len(after.pages)}")
    headings = after.count(lambda name, page: (x for x in page.ids if MARK in x))
    links = sum(len(regex.findall(rf"(?m)^\+.*#[\w-]*{MARK}", x["patch"])) for x in files)
    print(f"Anchors that changed: {headings.total()}. Lines with a link that followed: {links}")
    show("Changed code", after.code() - before.code())
    show("Changed link targets", after.targets() - before.targets())
    show("New broken references", after.broken() - before.broken())
    show("New warnings", after.warnings - before.warnings)
    uses = sum(counts[word] for word in words)
    left = plain_words(args.docs)
    replaced = uses - sum(left[word] for word in words)
    print(f"Plain uses replaced: {replaced} of {uses}, {replaced / uses:.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("docs", type=Path, help="the folder of documents in it")
    parser.add_argument("build", help="the command that builds the site into OUT")
    parser.add_argument("--keep", type=Path, help="a new folder in which the copy and builds stay")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = (args.keep or Path(temporary)).absolute()
        copy = shutil.copytree(args.repository, folder / args.repository.name, symlinks=True)
        with chdir(copy):
            measure(args, folder)


if __name__ == "__main__":
    main()
