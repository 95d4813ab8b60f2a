"""Jupyter's own tools: its suite for kernels, and nbclient on the example."""

import base64
import unittest

import jupyter_kernel_test
import nbformat
from kernels import HOME, PROJECT, install
from nbclient import NotebookClient


def setUpModule():
    install()


class Protocol(jupyter_kernel_test.KernelTests):
    kernel_name = "koine"
    language_name = "python"
    file_extension = ".py"
    code_hello_world = "%%ruby\nputs 'hello, world'"
    code_stderr = "%%js\nconsole.error('oh')"
    completion_samples = [
        {"text": "zi", "matches": {"zip"}},
        {"text": "%%js\nMath.hy", "matches": {"hypot"}},
        {"text": "%%RU", "matches": {"%%ruby"}},
    ]
    complete_code_samples = ["1", "def f(x):\n  return x\n", "%%js\nawait 1", "%%ruby\ndef f\nend", "zip?"]
    incomplete_code_samples = [
        "print('''hello",
        "def f(x):\n  return x",
        "%%js\nfunction f() {",
        "%%ruby\ndef f",
        "%%js",
    ]
    invalid_code_samples = ["import = 7q", "%%js\n1 +* 2", "%%cobol\n1"]
    code_page_something = "zip?"
    code_generate_error = "%%ruby\nraise 'no'"
    code_execute_result = [
        {"code": "1+2+3", "result": "6"},
        {"code": "%%js\n[1, 'a']", "result": "[ 1, 'a' ]"},
        {"code": "%%ruby\n{a: :b}", "result": "{a: :b}"},
    ]
    code_display_data = [
        {"code": "%%ruby\nkoine.display(Class.new { def to_html = '<b>a</b>' }.new)", "mime": "text/html"},
    ]
    code_history_pattern = "1?2*"
    supported_history_operations = ("tail", "range", "search")
    code_inspect_sample = "zip"

    def execute_helper(self, code, timeout=60, **options):
        """The suite gives each broadcast 0.1 s, which a busy machine may pass."""
        channel = self.kc.iopub_channel
        get_msg = channel.get_msg
        channel.get_msg = lambda timeout: get_msg(timeout=60)
        try:
            return super().execute_helper(code, timeout, **options)
        finally:
            del channel.get_msg


class Welcome(jupyter_kernel_test.IopubWelcomeTests):
    kernel_name = "koine"
    support_iopub_welcome = True

    def setUp(self):
        """ipykernel's one broadcast of its start overtakes the welcome of a client that subscribes at that moment."""
        get_msg = self.kc.get_iopub_msg

        def past_the_start():
            message = get_msg()
            return get_msg() if message["content"] == {"execution_state": "starting"} else message

        self.kc.get_iopub_msg = past_the_start


class Example(unittest.TestCase):
    def test_the_tour(self):
        notebook = nbformat.read(PROJECT / "examples/tour.ipynb", as_version=4)
        NotebookClient(notebook, resources={"metadata": {"path": HOME}}).execute()
        nbformat.validate(notebook)
        shown = [[output.get("data") for output in cell.outputs] for cell in notebook.cells if "outputs" in cell]
        [count], [table], [total], figures, _ = shown
        self.assertEqual(count["text/plain"], "6")
        self.assertIn("<td>135</td>", table["text/html"])
        self.assertEqual(total["text/markdown"], "Sold in all: **€723.00**")
        # At its first use, matplotlib may say that it is looking for fonts.
        [figure] = filter(None, figures)
        self.assertEqual(base64.b64decode(figure["image/png"])[:4], b"\x89PNG")
