"""LaTeX: a whole document, or a chapter with no preamble.

The tokens come from pylatexenc. Its tree is not used, as that takes the rest of the file into a
`\\url` with a `%` or a listing with a `{`, and only logs what is unbalanced.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import regex
from pylatexenc.latexwalker import LatexWalker, LatexWalkerEndOfStream

from reflection_graph.documents.markup.blocks import (
    Block,
    Format,
    Parsed,
    Piece,
    Unreadable,
    require_depth,
)
from reflection_graph.documents.markup.plain import text_pieces
from reflection_graph.documents.patterns import lazy_pattern

_Role = Literal[
    "emphasis",  # its prose runs on in the sentence
    "inline",  # the same, but the command must be kept
    "heading",
    "aside",  # its prose is a block of its own
    "item",
    "code",  # it prints something that is not prose
    "silent",  # it prints no words
    "break",  # it prints no words, and ends the paragraph
    "rule",  # a line across a table
]


class _Command(NamedTuple):
    role: _Role
    # A letter for each argument: "m" in braces, "o" in optional brackets. A capital is prose.
    signature: str


def _commands(role: _Role, signature: str, names: str) -> dict[str, _Command]:
    return dict.fromkeys(names.split(), _Command(role, signature))


_COMMANDS = {
    **_commands("emphasis", "M", "emph textbf textit"),
    **_commands("inline", "M", "textsc textsf textsl textrm textup textmd textnormal text alert"),
    **_commands("inline", "M", "underline uline sout hl mbox hbox fbox centerline enquote"),
    **_commands("inline", "M", "textsuperscript textsubscript MakeUppercase MakeLowercase"),
    **_commands("inline", "omM", "href textcolor colorbox foreignlanguage"),
    **_commands("inline", "oM", "hyperref"),
    **_commands("inline", "mM", "hyperlink hypertarget"),
    **_commands("inline", "Mm", "texorpdfstring"),
    **_commands("inline", "ooM", "makebox framebox"),
    **_commands("inline", "mmM", "multicolumn resizebox"),
    **_commands("inline", "omomoM", "multirow"),
    **_commands("inline", "oM", "makecell thead shortstack"),
    **_commands("heading", "OM", "title subtitle part chapter section subsection subsubsection"),
    **_commands("heading", "OM", "paragraph subparagraph addchap addsec frametitle framesubtitle"),
    **_commands("aside", "oM", "footnote footnotetext thanks endnote sidenote"),
    **_commands("aside", "OM", "caption subcaption marginpar"),
    **_commands("aside", "mOM", "captionof"),
    **_commands("aside", "ooomM", "parbox"),
    **_commands("aside", "MM", "epigraph"),
    **_commands("item", "O", "item"),
    **_commands("item", "om", "bibitem"),
    **_commands("code", "m", "ref eqref pageref autoref nameref cref Cref url path nolinkurl"),
    **_commands("code", "m", "texttt ensuremath"),
    **_commands("code", "oom", "cite citep citet autocite parencite textcite"),
    **_commands("silent", "om", "label index nocite color vspace hspace includegraphics"),
    **_commands("silent", "m", "pagestyle thispagestyle"),
    **_commands("silent", "mm", "setlength addtolength setcounter addtocounter"),
    **_commands("silent", "moom", "newcommand renewcommand providecommand"),
    **_commands("silent", "moomm", "newenvironment renewenvironment lstnewenvironment"),
    **_commands("silent", "m", "def edef gdef xdef"),
    **_commands("silent", "o", "footnotemark pagebreak nopagebreak"),
    **_commands("silent", "", "em bf it sl sc sf rm bfseries itshape slshape scshape upshape"),
    **_commands("silent", "", "sffamily rmfamily normalfont tiny scriptsize footnotesize small"),
    **_commands("silent", "", "normalsize large Large LARGE huge Huge centering raggedright"),
    **_commands("silent", "", "raggedleft noindent indent protect relax vskip hskip kern else fi"),
    **_commands("break", "", "par newpage clearpage cleardoublepage smallskip medskip bigskip"),
    **_commands("break", "", "vfill maketitle tableofcontents listoffigures listoftables"),
    **_commands("break", "", "printindex appendix frontmatter mainmatter backmatter"),
    **_commands("break", "m", "input include bibliography bibliographystyle"),
    **_commands("rule", "", "hline endhead endfirsthead endfoot endlastfoot"),
    **_commands("rule", "o", "toprule midrule bottomrule addlinespace"),
    **_commands("rule", "m", "cline cmidrule"),
}
_SWITCHES = {name for name, command in _COMMANDS.items() if command == ("silent", "")}
_EMPHASIS_SWITCHES = {"em", "bf", "it", "bfseries", "itshape"}
_TYPEWRITER_SWITCHES = {"tt", "ttfamily"}
_ENDS_TYPEWRITER = {"rm", "rmfamily", "normalfont", "item", "par", "\\"}
_LINE_BREAKS = {"\\", "newline", "linebreak", "tabularnewline"}

_VERBATIM_ENVIRONMENTS = {
    *("verbatim", "Verbatim", "BVerbatim", "LVerbatim", "spverbatim", "lstlisting", "minted"),
    *("alltt", "comment", "filecontents"),
}
_CODE_ENVIRONMENTS = {
    *("math", "displaymath", "equation", "eqnarray", "align", "alignat", "flalign", "gather"),
    *("multline", "dmath", "IEEEeqnarray", "tikzpicture", "tikzcd", "circuitikz", "picture"),
    *("pspicture", "algorithmic"),
}
_TABLE_SIGNATURES = {
    **dict.fromkeys(["tabular", "longtable", "supertabular", "tblr"], "om"),
    **dict.fromkeys(["tabular*", "tabularx", "tabulary"], "mom"),
}
_ENVIRONMENT_SIGNATURES = {
    **_TABLE_SIGNATURES,
    **dict.fromkeys(["document", "abstract", "quote", "quotation", "verse", "center"], ""),
    **dict.fromkeys(["flushleft", "flushright"], ""),
    **dict.fromkeys(["itemize", "enumerate", "description", "proof", "theorem", "lemma"], "o"),
    **dict.fromkeys(["figure", "figure*", "table", "table*"], "o"),
    "minipage": "ooom",
    "thebibliography": "m",
}

_LIGATURES = {"~": "\xa0", "--": "–", "---": "—", "``": "“", "''": "”", "`": "‘"}
_LETTERS = {
    **{"ss": "ß", "ae": "æ", "AE": "Æ", "oe": "œ", "OE": "Œ", "aa": "å", "AA": "Å"},
    **{"o": "ø", "O": "Ø", "l": "ł", "L": "Ł", "i": "ı"},
}
_SYMBOLS = {
    **_LETTERS,
    **{character: character for character in "%&$#_{}"},
    **dict.fromkeys([*" \t\r\n;:", "quad", "qquad", "hfill", "space"], " "),
    **dict.fromkeys("-/@!", ""),
    **dict.fromkeys(["dots", "ldots", "textellipsis"], "…"),
    **{",": "\u202f", "slash": "/", "textendash": "–", "textemdash": "—", "textdegree": "°"},
    **{"textbackslash": "\\", "textasciitilde": "~", "textasciicircum": "^", "textbar": "|"},
    **{"textless": "<", "textgreater": ">", "textunderscore": "_", "textasciigrave": "`"},
    **{"textquotesingle": "'", "textquoteleft": "‘", "textquoteright": "’", "textquotedbl": '"'},
    **{"textquotedblleft": "“", "textquotedblright": "”", "S": "§", "P": "¶", "dag": "†"},
    **{"copyright": "©", "textcopyright": "©", "textregistered": "®", "texttrademark": "™"},
    **{"pounds": "£", "euro": "€", "texteuro": "€"},
}
_ACCENTS = {  # the combining mark for each
    **{"`": "\u0300", "'": "\u0301", "^": "\u0302", "~": "\u0303", "=": "\u0304", "u": "\u0306"},
    **{".": "\u0307", '"': "\u0308", "r": "\u030a", "H": "\u030b", "v": "\u030c", "d": "\u0323"},
    **{"c": "\u0327", "k": "\u0328", "b": "\u0331"},
}
_MATHS_CLOSERS = {"$": "$", "$$": "$$", "\\(": "\\)", "\\[": "\\]"}

# Text up to the next markup or blank line.
_TEXT = lazy_pattern(r"(?:[^\\{}$%&~\[\]`'\n-]++|'(?!')|-(?!-)|\n(?![^\S\n]*+\n))++")
_WHITESPACE = lazy_pattern(r"\s*+")
_LIGATURE = lazy_pattern(r"~|---?|``?|''")
_FLAG = lazy_pattern(r"(?<!\S)--(?=\p{Ll})")  # it is meant as two hyphens, and no dash
_URL = lazy_pattern(r"\b(?:https?|ftp)://\S*[\w/]")
# A comment also takes the end of its line, unless a blank line follows.
_COMMENT_END = lazy_pattern(r"(?:\r?\n[ \t]*+(?![\r\n]))?")
# These three use `re`, as `regex` would search the rest of the source for the brace each time.
_NAME_IN_BRACES = re.compile(r"[ \t]*+\{(?P<name>[^{}\\\n]*+)\}")
_RAW_ARGUMENT = re.compile(r"[ \t]*+(?P<open>\{)[^{}\n]++\}")
_CLOSING_BRACE = re.compile(r"[ \t]*+\}")
# What follows the accent in `\'e`, `\c{c}`, `\"{\i}` and `\~{}`.
_ACCENTED = lazy_pattern(
    r"[ \t]*+(?|\{(?:\\(?=[ij]))?(\p{L}?)\}|\\([ij])(?!\p{L})(?:\{\}|[ \t]*+)|(\p{L}))"
)
_AFTER_LETTER = lazy_pattern(r"\{\}|[ \t]*+")
_AFTER_SYMBOL = lazy_pattern(r"(?:\{\})?")
_OPTIONS = r"(?:\[[^\[\]\n]*+\])?"
_DELIMITED = r"(?P<delimiter>[^\s{])(?P<code>[^\n]*?)(?:(?P=delimiter)|(?P<unclosed>(?=\n)|\Z))"
_BRACED = r"\{(?P<code>(?:[^{}\n]|\{[^{}\n]*+\})*+)\}"
# What follows the name in `\verb|x|`, `\lstinline[style=a]{x}` and `\mintinline{c}|x|`.
_INLINE_VERBATIM = {
    "verb": regex.compile(rf"\*?+(?:{_DELIMITED})"),
    "Verb": regex.compile(rf"\*?+{_OPTIONS}+(?:{_BRACED}|{_DELIMITED})"),
    "lstinline": regex.compile(rf"{_OPTIONS}+(?:{_BRACED}|{_DELIMITED})"),
    "mintinline": regex.compile(rf"{_OPTIONS}+(?:\{{[^{{}}\n]*+\}})?+(?:{_BRACED}|{_DELIMITED})"),
}
_CONDITIONAL = lazy_pattern(
    r"%[^\n]*+|\\(?P<name>else|fi|if(?!f\b|thenelse)[a-zA-Z@]*+)(?![a-zA-Z])|\\."
)
_IN_A_LET = lazy_pattern(r"(?r)\\let\s*\\[\w@]+\s*=?\s*")
_LENGTH = r"[ \t]*+-?[0-9.]++[ \t]*+(?:pt|em|ex|cm|mm|in|bp|pc|sp)\b"
# What belongs to a command without being in braces: `\def\a#1`, `\input a.tex`, `\item<2->`,
# `\cmidrule(lr)`, `\vskip 2pt`; and for any other, a star or an assignment such as `=0pt`.
_TAILS = {
    **dict.fromkeys(["def", "edef", "gdef", "xdef"], regex.compile(r"(?: *+\\[\w@]++[^{}\n%]*+)?")),
    **dict.fromkeys(["vskip", "hskip", "kern"], regex.compile(rf"(?:{_LENGTH})?")),
    "input": regex.compile(r"(?: ++[\w./-]++)?"),
    "item": regex.compile(r"(?:<[\d+,|-]++>)?"),
    "cmidrule": regex.compile(rf"{_OPTIONS}(?:\([lr]++\))?"),
}
_ANY_TAIL = lazy_pattern(rf"(?:\*|[ \t]*+={_LENGTH})?")

_TokenKind = Literal[
    "text",
    "symbol",
    "blank line",
    "command",
    "comment",
    "maths",
    "begin",
    "end",
    "inline verbatim",
    "verbatim",
    "{",
    "}",
    "[",
    "]",
    "&",
]
_PUNCTUATION: dict[str, _TokenKind] = {"{": "{", "}": "}", "[": "[", "]": "]", "&": "&"}


class _Token(NamedTuple):
    kind: _TokenKind
    start: int
    end: int
    # The name of a command or an environment, a delimiter of maths, or what the token prints.
    value: str = ""


class _Tokenizer:
    """Splits the source, and takes whole what TeX reads without its usual rules."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.walker = LatexWalker(source)
        # In this state `$$` is two tokens, as it has to be in `$a$$b$`.
        self.state = self.walker.make_parsing_state(in_math_mode=True, math_mode_delimiter="$")
        self.verbatim_environments = set(_VERBATIM_ENVIRONMENTS)
        self.tokens: list[_Token] = []
        self.faults: list[str] = []

    def tokenize(self) -> list[_Token]:
        offset = 1 if self.source.startswith("\ufeff") else 0
        while offset < len(self.source):
            token = self._read_token(offset)
            self.tokens.append(token)
            if token.kind == "command":
                self.tokens.extend(self._read_url(token))
            is_last = token.kind == "end" and token.value == "document"
            if is_last and not self._is_in_a_definition(token.end):
                break
            offset = self.tokens[-1].end
        return self.tokens

    def _skip(self, pattern: regex.Pattern[str], offset: int) -> int:
        match = pattern.match(self.source, offset)
        return match.end() if match else offset

    def _is_in_a_definition(self, offset: int) -> bool:
        return bool(_CLOSING_BRACE.match(self.source, offset))

    def _read_token(self, start: int) -> _Token:
        if text := _TEXT.match(self.source, start):
            return _Token("text", start, text.end())
        if flag := _FLAG.match(self.source, start):
            return _Token("text", start, flag.end())
        if ligature := _LIGATURE.match(self.source, start):
            return _Token("symbol", start, ligature.end(), _LIGATURES[ligature[0]])
        character = self.source[start]
        if character == "\n":
            return _Token("blank line", start, self._skip(_WHITESPACE, start))
        if character in _PUNCTUATION:
            return _Token(_PUNCTUATION[character], start, start + 1)
        try:
            # Its own search for an environment's name copies the rest of the source each time.
            token = self.walker.get_token(start, environments=False, parsing_state=self.state)
        except LatexWalkerEndOfStream:  # a backslash ends the source
            return _Token("command", start, start + 1)
        if token.tok == "comment":
            return _Token("comment", start, self._skip(_COMMENT_END, start + 1 + len(token.arg)))
        if token.tok == "macro":
            return self._read_command(token.arg, start)
        return _Token("maths", start, start + token.len, token.arg)

    def _read_command(self, name: str, start: int) -> _Token:
        end = start + 1 + len(name)
        if name == "iffalse" and not _IN_A_LET.match(self.source, max(0, start - 100), start):
            return _Token("comment", start, _skip_false_branch(self.source, end))
        if name in _ACCENTS and (accented := _ACCENTED.match(self.source, end)):
            letter = unicodedata.normalize("NFC", accented[1] + _ACCENTS[name])
            return _Token("symbol", start, accented.end(), letter if accented[1] else name)
        if name in _SYMBOLS:
            if name.isalpha():
                end = self._skip(_AFTER_LETTER if name in _LETTERS else _AFTER_SYMBOL, end)
            return _Token("symbol", start, end, _SYMBOLS[name])
        if name in _INLINE_VERBATIM and (code := _INLINE_VERBATIM[name].match(self.source, end)):
            if code["unclosed"] is not None:
                self.faults.append(f"\\{name} is never closed")
            return _Token("inline verbatim", start, code.end(), code["code"])
        if argument := _NAME_IN_BRACES.match(self.source, end):
            if name == "begin":
                return self._read_begin(argument["name"], start, argument.end())
            if name == "end":
                return _Token("end", start, argument.end(), argument["name"])
            if name in ("lstnewenvironment", "DefineVerbatimEnvironment", "newtcblisting"):
                self.verbatim_environments.add(argument["name"])
        return _Token("command", start, self._skip(_TAILS.get(name, _ANY_TAIL), end), name)

    def _read_begin(self, name: str, start: int, end: int) -> _Token:
        # minted's own environments are named as `pythoncode` is.
        is_verbatim = name.rstrip("*") in self.verbatim_environments or name.rstrip("*").endswith(
            "code"
        )
        if not is_verbatim or self._is_in_a_definition(end):
            return _Token("begin", start, end, name)
        closer = f"\\end{{{name}}}"
        body_end = self.source.find(closer, end)
        if body_end < 0:
            line = self.source.count("\n", 0, start) + 1
            raise Unreadable(f"\\begin{{{name}}} on line {line} has no {closer}.")
        self.tokens.append(_Token("begin", start, end, name))
        self.tokens.append(_Token("verbatim", end, body_end))
        return _Token("end", body_end, body_end + len(closer), name)

    def _read_url(self, command: _Token) -> Iterator[_Token]:
        """Yield the argument of a command that takes a URL, where `%` begins no comment."""
        takes_a_url = command.value in ("url", "href", "path", "nolinkurl")
        if takes_a_url and (url := _RAW_ARGUMENT.match(self.source, command.end)):
            yield _Token("{", *url.span("open"))
            yield _Token("text", url.end("open"), url.end() - 1)
            yield _Token("}", url.end() - 1, url.end())


def _skip_false_branch(source: str, offset: int) -> int:
    """The end of the `\\else` or `\\fi` that belongs to an `\\iffalse`, or else of the source."""
    depth = 0
    for command in _CONDITIONAL.finditer(source, offset):
        if command["name"] in ("else", "fi") and depth == 0:
            return command.end()
        if command["name"]:
            depth += {"fi": -1, "else": 0}.get(command["name"], 1)
    return len(source)


def _pair(tokens: list[_Token]) -> dict[int, int]:
    """Map the index of each `{`, `[` and `\\begin` that is closed to that of its closer."""
    closers = {}
    braces: list[int] = []
    brackets: list[list[int]] = [[]]  # those that are open, for each level of braces
    environments: dict[str, list[int]] = defaultdict(list)
    for index, token in enumerate(tokens):
        if token.kind == "{":
            braces.append(index)
            brackets.append([])
            require_depth(len(braces))
        elif token.kind == "}" and braces:
            closers[braces.pop()] = index
            brackets.pop()
        elif token.kind == "}":
            raise Unreadable("a } closes nothing")
        elif token.kind == "[":
            brackets[-1].append(index)
        elif token.kind == "]":  # brackets do not nest in TeX
            closers.update(dict.fromkeys(brackets[-1], index))
            brackets[-1].clear()
        elif token.kind == "blank line":
            brackets[-1].clear()
        elif token.kind == "begin":
            environments[token.value].append(index)
        elif token.kind == "end" and environments[token.value]:
            closers[environments[token.value].pop()] = index
    if braces:  # nothing then tells an argument from prose
        raise Unreadable("a { is never closed")
    return closers


class _Argument(NamedTuple):
    opener: int  # the indexes of its first and last token
    closer: int
    is_prose: bool = False


@dataclass
class _Table:
    group_depth: int  # `&` and `\\` in a deeper group are not the table's own
    row_start: int
    row_count: int = 0
    column: int = 0
    cells: dict[int, int] = field(default_factory=dict)  # the row's blocks, each with its column
    first_row: dict[int, str] = field(default_factory=dict)  # its text, by column
    has_header: bool = False  # a rule follows the first row


class _Environment(NamedTuple):
    name: str
    table: _Table | None


class _Reader:
    """Walks the tokens. A method that reads from `index` returns the index to go on from.

    None reads as far as `limit`, which is the end of the group that it is in.
    """

    def __init__(self, source: str) -> None:
        tokenizer = _Tokenizer(source)
        self.source = source
        self.tokens = tokenizer.tokenize()
        self.faults = tokenizer.faults
        self.closers = _pair(self.tokens)
        self.environments: list[_Environment] = []
        self.group_depth = 0
        self.blocks: list[Block] = []
        # These describe the block that is being read.
        self.pieces: list[Piece] = []
        self.is_heading = False
        self.is_pinned = False
        self.is_bullet = False

    def read(self) -> Parsed:
        body_start = self._find_body()
        self._read_preamble(body_start)
        self._read_range(body_start, len(self.tokens))
        self._end_block()
        self._close_environments(0, len(self.source))
        return Parsed(self.blocks, self.faults)

    def _find_body(self) -> int:
        for index, token in enumerate(self.tokens):
            if token.kind == "begin" and token.value == "document":
                return index
        return 0

    def _read_preamble(self, limit: int) -> None:
        index = 0
        while index < limit:
            token = self.tokens[index]
            if token.kind == "comment" or (token.kind == "command" and token.value == "title"):
                index = self._read_token(index, limit)
                self._end_block()
            else:
                index = self._step_over(index)
        self.is_pinned = False

    def _step_over(self, index: int) -> int:
        """The index after this token, or after the whole group that it opens."""
        is_group = self.tokens[index].kind == "{"
        return self.closers.get(index, index) + 1 if is_group else index + 1

    def _read_range(self, index: int, limit: int) -> None:
        while index < limit:
            index = self._read_token(index, limit)

    def _read_inside(self, opener: int, closer: int) -> None:
        self.group_depth += 1
        require_depth(self.group_depth)
        self._read_range(opener + 1, closer)
        self.group_depth -= 1

    def _read_token(self, index: int, limit: int) -> int:
        token = self.tokens[index]
        match token.kind:
            case "command":
                return self._read_command(index, limit)
            case "begin":
                return self._read_begin(index, limit)
            case "maths":
                return self._read_maths(index, limit)
            case "{" if self.closers.get(index, limit) < limit:
                self._read_group(index, self.closers[index])
                return self.closers[index] + 1
            case "end":
                self._read_end(token)
            case "blank line":
                self._end_block()
            case "&" if table := self._current_table():
                self._end_block()
                table.column += 1
            case "text" | "[" | "]" | "&":
                self._add_text(token)
            case "symbol":
                self.pieces.append(Piece("text", token.start, token.end, token.value))
            case "inline verbatim":
                self.pieces.append(Piece("code", token.start, token.end, token.value))
            case "comment":
                self.pieces.append(Piece("comment", token.start, token.end))
            case _:
                self.pieces.append(Piece("target", token.start, token.end))
        return index + 1

    def _add_text(self, token: _Token) -> None:
        offset = token.start
        if self.pieces and self.pieces[-1].text == "\n":
            offset = self._skip_whitespace(token.start, token.end)
            self.pieces[-1] = self.pieces[-1]._replace(end=offset)
        for url in _URL.finditer(self.source, offset, token.end):
            self.pieces += text_pieces(self.source, offset, url.start())
            self.pieces.append(Piece("code", *url.span(), url[0]))
            offset = url.end()
        self.pieces += text_pieces(self.source, offset, token.end)

    def _skip_whitespace(self, start: int, end: int) -> int:
        return end - len(self.source[start:end].lstrip())

    def _is_gap(self, index: int) -> bool:
        """Whether the token is only whitespace or a comment, as may stand before an argument."""
        token = self.tokens[index]
        is_space = token.kind == "text" and self.source[token.start : token.end].isspace()
        return is_space or token.kind == "comment"

    def _find_arguments(self, index: int, limit: int, signature: str) -> list[_Argument]:
        """The arguments of the command at `index`, as far as they are there."""
        arguments = []
        for letter in signature:
            opener = index + 1
            while opener < limit and self._is_gap(opener):
                opener += 1
            if opener >= limit:
                break
            kind = self.tokens[opener].kind
            is_optional = letter in "oO"
            if kind == ("[" if is_optional else "{") and self.closers.get(opener, limit) < limit:
                index = self.closers[opener]
                arguments.append(_Argument(opener, index, is_prose=letter.isupper()))
            elif letter == "m" and kind == "command" and signature != "m" and not arguments:
                index = opener  # the name in `\newcommand\name{...}`
                arguments.append(_Argument(opener, opener))
            elif not is_optional:
                break
        return arguments

    def _find_adjacent_groups(self, index: int, limit: int) -> list[_Argument]:
        """What is taken for the arguments of an unknown command: the groups that touch it."""
        arguments = []
        opener = index + 1
        while self.closers.get(opener, limit) < limit and self.tokens[opener].kind != "begin":
            arguments.append(_Argument(opener, self.closers[opener]))
            opener = self.closers[opener] + 1
        return arguments

    def _read_command(self, index: int, limit: int) -> int:
        token = self.tokens[index]
        if token.value in _TYPEWRITER_SWITCHES:
            return self._read_typewriter(index, limit)
        if token.value in _LINE_BREAKS:
            return self._read_line_break(index, limit)
        command = _COMMANDS.get(token.value)
        role = command.role if command else "code"
        if command:
            arguments = self._find_arguments(index, limit, command.signature)
        else:
            arguments = self._find_adjacent_groups(index, limit)
        last = arguments[-1].closer if arguments else index
        end = self.tokens[last].end
        prose = [argument for argument in arguments if argument.is_prose]
        if role == "code":
            seen = self._print(arguments[-1].opener, last + 1) if arguments else token.value
            self.pieces.append(Piece("code", token.start, end, seen))
        elif role == "item":
            self._read_item(prose)
        elif role in ("break", "rule"):
            self._end_block()
            if role == "rule":
                self._pass_rule(end)
        elif not prose:
            self.pieces.append(Piece("target", token.start, end))
        elif role in ("heading", "aside"):
            self._read_apart(prose, is_heading=role == "heading")
        else:
            self._read_wrapped(index, prose[0], last, is_emphasis=role == "emphasis")
            if token.value == "multicolumn":
                self._span_columns(arguments[0])
        return last + 1

    def _print(self, index: int, limit: int) -> str:
        """Roughly what tokens print in a typewriter font, which has no ligatures."""
        parts = []
        for token in self.tokens[index:limit]:
            spelled = self.source[token.start : token.end]
            if token.kind in ("symbol", "inline verbatim") and spelled.startswith("\\"):
                parts.append(token.value)
            elif token.kind not in ("command", "comment", "{", "}"):
                parts.append(spelled)
        return " ".join("".join(parts).split())

    def _add_code(self, index: int, limit: int) -> None:
        span = (self.tokens[index].start, self.tokens[limit - 1].end)
        self.pieces.append(Piece("code", *span, self._print(index, limit)))

    def _read_typewriter(self, index: int, limit: int) -> int:
        """Read a `\\tt` that does not begin a group as code, up to what ends its effect."""
        end = index + 1
        while end < limit:
            token = self.tokens[end]
            ends_the_font = token.kind == "command" and token.value in _ENDS_TYPEWRITER
            if ends_the_font or token.kind in ("blank line", "begin", "end", "&"):
                break
            end = self._step_over(end)
        end = min(end, limit)
        self._add_code(index, end)
        return end

    def _read_line_break(self, index: int, limit: int) -> int:
        token = self.tokens[index]
        has_length = self.source.startswith("[", token.end)
        length = self._find_arguments(index, limit, "o") if has_length else []
        last = length[0].closer if length else index
        end = self.tokens[last].end
        table = self._current_table()
        if table and token.value in ("\\", "tabularnewline"):
            self._end_block()
            self._end_row(table, end)
        else:
            self.pieces.append(Piece("text", token.start, end, "\n"))
        return last + 1

    def _read_group(self, opener: int, closer: int) -> None:
        first = opener + 1
        if self._is_gap(first) and self.tokens[first].kind == "text":
            first += 1
        token = self.tokens[first]
        switch = token.value if token.kind == "command" else None
        if switch in _TYPEWRITER_SWITCHES:
            self._add_code(opener, closer + 1)
        elif token.kind == "symbol" and closer == opener + 2 and token.value.isalpha():
            span = (self.tokens[opener].start, self.tokens[closer].end)
            self.pieces.append(Piece("text", *span, token.value))  # as in `G{\"o}del`
        elif switch in _SWITCHES:
            is_emphasis = switch in _EMPHASIS_SWITCHES
            self._read_wrapped(opener, _Argument(first, closer), closer, is_emphasis=is_emphasis)
        else:
            self._read_wrapped(opener, _Argument(opener, closer), closer, is_emphasis=False)

    def _read_wrapped(self, first: int, prose: _Argument, last: int, *, is_emphasis: bool) -> None:
        """Read prose that runs on in its sentence, within the markup from `first` to `last`."""
        opening = Piece("target", self.tokens[first].start, self.tokens[prose.opener].end)
        closing = Piece("target", self.tokens[prose.closer].start, self.tokens[last].end)
        if self.tokens[prose.opener].kind == "command":
            opening = self._take_space_after(opening, prose.opener + 1)
        pieces = self.pieces
        opening_index = len(pieces)
        pieces.append(opening)
        self._read_inside(prose.opener, prose.closer)
        if pieces is self.pieces:  # no block has ended in between
            kind: Literal["mark", "target"] = "mark" if is_emphasis else "target"
            pieces[opening_index] = opening._replace(kind=kind, nesting=1)
            closing = closing._replace(kind=kind, nesting=-1)
        else:
            self.is_pinned = True
        self.pieces.append(closing)

    def _take_space_after(self, switch: Piece, index: int) -> Piece:
        """Move the space that ends a switch such as `\\em` from the next token into its piece."""
        token = self.tokens[index]
        if token.kind != "text":
            return switch
        start = self._skip_whitespace(token.start, token.end)
        self.tokens[index] = token._replace(start=start)
        return switch._replace(end=start)

    def _read_apart(self, arguments: list[_Argument], *, is_heading: bool) -> None:
        """Read each argument as blocks of its own. A footnote thus parts the text around it."""
        was_heading = self.is_heading
        if not is_heading:
            self.is_pinned = True
        interrupts_text = self._end_block() and not is_heading
        self.is_heading = is_heading
        for argument in arguments:
            self.is_pinned = True
            self._read_inside(argument.opener, argument.closer)
            self._end_block()
        self.is_heading = was_heading
        self.is_pinned = interrupts_text

    def _read_item(self, label: list[_Argument]) -> None:
        self._end_block()
        self.is_bullet = False
        self._read_apart(label, is_heading=False)
        self.is_pinned = True
        self.is_bullet = not self.environments or self.environments[-1].name != "enumerate"

    def _read_maths(self, index: int, limit: int) -> int:
        delimiter = "$$" if self._is_double_dollar(index, limit) else self.tokens[index].value
        width = 2 if delimiter == "$$" else 1  # in tokens
        start = self.tokens[index].start
        body_start = start + len(delimiter)
        closer = self._find_maths_closer(index + width, limit, delimiter)
        if closer is None:
            self.faults.append(f"{delimiter} has no partner")
            self.pieces.append(Piece("target", start, body_start))
            return index + width
        body_end = self.tokens[closer].start
        if delimiter in ("$$", "\\["):
            self._add_code_block(body_start, body_end)
        else:
            body = self.source[body_start:body_end]
            self.pieces.append(Piece("code", start, self.tokens[closer].end, body))
        return closer + width

    def _is_double_dollar(self, index: int, limit: int) -> bool:
        return index + 1 < limit and self.source.startswith("$$", self.tokens[index].start)

    def _find_maths_closer(self, index: int, limit: int, opener: str) -> int | None:
        if opener not in _MATHS_CLOSERS:
            return None
        while index < limit and self.tokens[index].kind != "blank line":
            token = self.tokens[index]
            if token.kind == "maths":
                is_double = opener == "$$" and self._is_double_dollar(index, limit)
                if is_double or token.value == _MATHS_CLOSERS[opener]:
                    return index
                if token.value == opener:
                    return None
            index = self._step_over(index)
        return None

    def _read_begin(self, index: int, limit: int) -> int:
        name = self.tokens[index].value
        is_verbatim = index + 1 < limit and self.tokens[index + 1].kind == "verbatim"
        if is_verbatim or name.rstrip("*") in _CODE_ENVIRONMENTS:
            return self._read_code_environment(index, limit)
        self._end_block()
        if name in _ENVIRONMENT_SIGNATURES:
            arguments = self._find_arguments(index, limit, _ENVIRONMENT_SIGNATURES[name])
        else:
            arguments = self._find_adjacent_groups(index, limit)
        last = arguments[-1].closer if arguments else index
        is_table = name in _TABLE_SIGNATURES
        table = _Table(self.group_depth, self.tokens[last].end) if is_table else None
        self.environments.append(_Environment(name, table))
        require_depth(len(self.environments))
        self.is_pinned = name != "document"
        return last + 1

    def _read_code_environment(self, index: int, limit: int) -> int:
        begin = self.tokens[index]
        closer = self.closers.get(index, limit)
        if closer < limit:
            self._add_code_block(begin.end, self.tokens[closer].start)
            return closer + 1
        self.faults.append(f"\\begin{{{begin.value}}} is never closed")
        while index < limit and self.tokens[index].kind != "blank line":
            index = self._step_over(index)
        index = min(index, limit)
        self._add_code_block(begin.end, self.tokens[index - 1].end)
        return index

    def _read_end(self, token: _Token) -> None:
        self._end_block()
        self.is_pinned = False
        self.is_bullet = False
        names = [environment.name for environment in self.environments]
        if token.value not in names:
            self.faults.append(f"\\end{{{token.value}}} closes nothing")
            return
        depth = len(names) - names[::-1].index(token.value)
        self._close_environments(depth, token.start)
        self._leave_environment(token.start)

    def _close_environments(self, depth: int, offset: int) -> None:
        """Close the environments deeper than `depth`, which have no `\\end`."""
        while len(self.environments) > depth:
            self.faults.append(f"\\begin{{{self.environments[-1].name}}} is never closed")
            self._leave_environment(offset)

    def _leave_environment(self, offset: int) -> None:
        table = self.environments.pop().table
        if table:
            self._end_row(table, offset)

    def _current_table(self) -> _Table | None:
        table = self.environments[-1].table if self.environments else None
        return table if table and table.group_depth == self.group_depth else None

    def _pass_rule(self, end: int) -> None:
        table = self._current_table()
        if table and not table.cells:
            table.row_start = end
            table.has_header = table.has_header or table.row_count == 1

    def _span_columns(self, count: _Argument) -> None:
        table = self._current_table()
        digits = regex.fullmatch(r"[1-9][0-9]?", self._print(count.opener, count.closer))
        if table and digits:
            self._end_block()
            table.column += int(digits[0]) - 1

    def _end_row(self, table: _Table, end: int) -> None:
        row = (self._skip_whitespace(table.row_start, end), end)
        for index, column in table.cells.items():
            block = self.blocks[index]
            if table.row_count == 0:
                table.first_row.setdefault(column, block.text)
            title = table.first_row.get(column, "") if table.has_header else ""
            self.blocks[index] = block._replace(row=row, column_title=title)
        table.cells = {}
        table.column = 0
        table.row_count += 1
        table.row_start = end

    def _add_code_block(self, start: int, end: int) -> None:
        self._end_block()
        if start < end:
            self.blocks.append(Block("code", [Piece("code", start, end, self.source[start:end])]))

    def _end_block(self) -> bool:
        """Make blocks of the pieces so far, and say whether there was prose among them.

        Whitespace, comments and commands that print nothing are left out at either end.
        """
        pieces = self.pieces
        self.pieces = []
        if not any(_is_seen(piece) for piece in pieces):
            self._add_comment_blocks(pieces)
            return False
        kept = [index for index, piece in enumerate(pieces) if _is_seen(piece) or piece.nesting]
        self._add_comment_blocks(pieces[: kept[0]])
        self._add_prose_block(pieces[kept[0] : kept[-1] + 1])
        self._add_comment_blocks(pieces[kept[-1] + 1 :])
        return True

    def _add_comment_blocks(self, pieces: list[Piece]) -> None:
        self.blocks += [Block("comment", [piece]) for piece in pieces if piece.kind == "comment"]

    def _add_prose_block(self, pieces: list[Piece]) -> None:
        is_wrapped = pieces[0].nesting == 1 and pieces[-1].nesting == -1
        is_pinned = self.is_pinned or is_wrapped or self.group_depth > 0
        block = Block("paragraph", pieces, bullet=self.is_bullet, pinned=is_pinned)
        if self.is_heading:
            block = block._replace(kind="heading")
        elif table := self._current_table():
            table.cells[len(self.blocks)] = table.column
            block = block._replace(kind="cell", pinned=True)
        self.blocks.append(block)
        self.is_pinned = False
        self.is_bullet = False


def _is_seen(piece: Piece) -> bool:
    return piece.kind == "code" or bool(piece.text.strip())


def read(source: str) -> Parsed:
    return _Reader(source).read()


_ESCAPES = str.maketrans(
    {
        **{character: "\\" + character for character in "%&$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "`": r"\textasciigrave{}",
    }
)


def escape(text: str) -> str:
    """Spell text so that it prints as it is. `{}` keeps `--` and `''` from joining."""
    return regex.sub(r"([-'])(?=\1)", r"\1{}", text.translate(_ESCAPES))


FORMAT = Format("LaTeX", read, escape)
