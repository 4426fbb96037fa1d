from reflection_graph.markup.blocks import Format, Parsed


class Document:
    def __init__(
        self, source: str, markup_format: Format, parsed: Parsed, error: str | None = None
    ) -> None:
        self.source = source
        self.format = markup_format
        self.blocks = parsed.blocks
        self.faults = parsed.faults
        self.error = error  # why its own parser could not read it
