"""Runs in the workspace, where it leaves no name. The kernel only sends its text."""

import base64
import sys


def close_figures(result_text: str | None, result_png: str | None) -> None:
    """Shows and closes matplotlib's open figures, but for the one that the cell's result shows."""
    pyplot = sys.modules.get("matplotlib.pyplot")
    if not (pyplot and pyplot.get_fignums() and "koine" in pyplot.get_backend()):
        return
    if result_png:
        alike = [figure for figure in map(pyplot.figure, pyplot.get_fignums()) if repr(figure) == result_text]
        for figure in alike:
            if len(alike) == 1 or figure._repr_png_() == base64.b64decode(result_png):
                pyplot.close(figure)
                break
    pyplot.show()
