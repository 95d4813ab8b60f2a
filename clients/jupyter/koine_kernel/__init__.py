"""A Jupyter kernel whose cells run in an isolated workspace of a Koine daemon."""
