from reflection_graph.cli import main

main(prog_name="reflection-graph")
