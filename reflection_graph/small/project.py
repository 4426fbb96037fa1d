"""In a project, a small model is shown less."""

from reflection_graph.writers.project import EditProject


class EditLittleOfProject(EditProject):
    room = 8000
