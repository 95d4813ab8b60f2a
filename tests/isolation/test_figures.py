"""matplotlib's figures as displays."""

import base64

from support import DaemonCase, Workspace

PLOT = """
import matplotlib.pyplot as plt
def plot(): return plt.figure(figsize=(1, 1)).add_subplot().plot([1, 2])[0].figure
"""


class Figures(DaemonCase):
    flags = ("--engines=python",)
    config = '[template.plots.python]\npreload = ["matplotlib.pyplot", "IPython.display"]'

    def shown(self, place, code):
        result = place.evaluate("python", code, output="capture", timeout_ms=300_000)
        for bundle in result.get("displays", []):
            self.assertEqual(base64.b64decode(bundle["image/png"])[:4], b"\x89PNG")
        return len(result.get("displays", [])), result["value"]

    def test_figures_show_until_a_backend_is_chosen(self):
        for place in Workspace(self.client, "common", 0), self.client.open(template="plots"):
            self.shown(place, PLOT)
            self.assertIn("image/png", place.evaluate("python", "plot()", **{"as": "display"}))
            self.assertEqual(self.shown(place, "koine.display(plot()); plt.get_fignums()"), (1, [1, 2]))
            self.assertEqual(self.shown(place, "plt.gcf().show(); plt.get_fignums()"), (1, [1]))
            self.assertEqual(self.shown(place, "plot(); plt.show(); plt.get_fignums()"), (2, []))
            saving = "import io; plt.savefig(file := io.StringIO(), format='svg'); 'line2d' in file.getvalue()"
            self.assertEqual(self.shown(place, saving), (0, True))
            chosen = "plt.switch_backend('svg'); figure = plot(); plt.show(); plt.get_fignums()"
            self.assertEqual(self.shown(place, chosen), (0, [1]))
            self.assertEqual(self.shown(place, "koine.display(figure)"), (1, None))
        self.assertEqual(self.shown(place, "from IPython.display import display; display(figure)"), (1, None))
