- id: reflection-graph
  name: reflection-graph check
  description: Holds text files to the checks in reflection-graph.toml, or in the hook's args.
  entry: reflection-graph check --by-line
  language: python
  types: [text]
  # These name the words that are banned.
  exclude: (^|/)(reflection-graph\.toml|pyproject\.toml|\.pre-commit-config\.yaml)$
  require_serial: true
