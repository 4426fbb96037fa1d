"""A command's help: its examples, its options in groups, and the checks that it takes."""

import click

# An option that is in no group is the command's own, and comes first.
_GROUPS = {
    "What done means": "checks criteria documents sources derive_checks self_tests kind config profile",
    "Models": "model critic escalate_to small_model reasoning_effort temperature price",
    "How sure to be": "threshold fault_threshold samples review review_unapproved",
    "Limits": "max_iters max_calls max_total_tokens max_output_tokens max_cost timeout check_timeout",
    "Output": "output as_json output_format by_line report verbose log",
    "Other options": "revise thread remember namespace sandbox encoding concurrency help",
}
_CHECKS = {
    "max-words=N, min-words=N, words=N": (
        "A count. Likewise for chars, sentences, paragraphs, lines, bullets, highlights, "
        "placeholders and capital-words."
    ),
    "max-count=N:TEXT, max-letter=N:X": "How often a text or a letter occurs. Likewise for min.",
    "include=TEXT, exclude=TEXT": "The text is there, or is not.",
    "one-of=A|B, regex=PATTERN": "One of the texts is there; the pattern matches.",
    "avoid=PHRASE[->OTHER]": "The prose lacks these whole words. An empty OTHER deletes them.",
    "max-sentence-words=N": "No sentence is longer.",
    "start=TEXT, end=TEXT": "The text stands there.",
    "paragraph-start=N:TEXT": "That paragraph begins with the text.",
    "case=lower|upper, quoted": "The form of the whole. Also parts=N:DIVIDER.",
    "json, json-schema=FILE": "It is JSON; it fits the schema.",
    "grounded": "A model finds each claim supported by your documents.",
    "grounded=nli[:REPO]": "The same, by a small encoder: fast, and with no key.",
    "complete": "A model finds nothing left out that the task needs from your documents.",
    "keeps-meaning": "A model finds that nothing of your original is lost.",
    "pytest=PATH, ruff, mypy": "The tests, the linter or the type checker pass, in a sandbox.",
    "command=CMD": "Your command exits with 0. {} stands for the file.",
    "sql=DATABASE": "The query runs, read-only, and passes probes for common mistakes.",
}


class GroupedHelp(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [param for param in self.get_params(ctx) if isinstance(param, click.Option)]
        records = {option.name: option.get_help_record(ctx) for option in options}
        left = {name: record for name, record in records.items() if record}
        groups = {
            title: [left.pop(name) for name in names.split() if name in left]
            for title, names in _GROUPS.items()
        }
        sections = {"Options": list(left.values()), **groups}
        if "checks" in records:
            sections["Checks, each given with --check"] = list(_CHECKS.items())
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)
