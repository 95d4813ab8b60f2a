import subprocess

from nodes import ClusterCase
from support import KOINE, PATIENCE, eventually

WHERE = "import os\nprint(os.getcwd(), flush=True)\ntry: print(input())\nexcept EOFError: pass\n"


class OnACluster(ClusterCase):
    def setUp(self):
        super().setUp()
        self.a, self.b = self.start_node("a"), self.start_node("b")
        self.script = self.a.file("where.py", WHERE)
        eventually(lambda: '"name":"b"' in self.koine("status"), "both nodes")

    def command(self, *words):
        return [KOINE, f"--connect={self.a.address}", *words]

    def koine(self, *words, input=""):
        return subprocess.check_output(self.command(*words), input=input, text=True, timeout=PATIENCE)

    def test_runs_spread_unless_they_are_placed(self):
        folders = set()
        for _ in range(4):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            run = self.enterContext(subprocess.Popen(self.command("run", self.script), **pipes))
            folders.add(run.stdout.readline().strip())
        self.assertEqual(folders, {str(self.a.folder), str(self.b.folder)})
        self.assertEqual(self.koine("run", "--node=b", self.script, input="typed\n"), f"{self.b.folder}\ntyped\n")

    def test_another_nodes_workspace_takes_files_and_jobs(self):
        self.koine("workspace", "open", "far", "--node=b")
        self.assertRegex(self.koine("workspace", "list"), r"node\nfar .* b\n")
        self.assertRegex(self.koine("status"), r"(?s)cluster:\n.*  node: a\n.*  nodes:\n")
        text = "0123456789" * 60_000
        self.koine("cp", "-", "far:digits", input=text)
        self.assertEqual((self.b.folder / "digits").read_text(), text)
        self.assertEqual(self.koine("cp", "far:digits", "-"), text)
        job = self.koine("eval", "--detach", "-w", "far", "-l", "py", "print(1); range(2)").strip()
        self.assertEqual(self.koine("job", "wait", "--follow", job), "1\nrange(0, 2)\n")
        self.assertRegex(self.koine("job", "list"), rf"(?s)node\n.*{job} +far [^\n]* b\n")
