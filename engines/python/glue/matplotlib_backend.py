"""matplotlib's backend where the script chooses none. It draws as Agg does, and shows a figure once."""

from typing import Any

from matplotlib import pyplot
from matplotlib.backend_bases import FigureManagerBase
from matplotlib.backends.backend_agg import FigureCanvasAgg

from .displays import last_shown
from .koine_module import display


class FigureManager(FigureManagerBase):
    def show(self) -> None:
        last_shown[:] = [self.canvas.figure]
        try:
            display(self.canvas.figure)
        finally:
            pyplot.close(self.canvas.figure)


class FigureCanvas(FigureCanvasAgg):
    manager_class: Any = FigureManager
