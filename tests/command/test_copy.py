import json
import os
import random
import signal
import socket
import subprocess

from shell import ShellCase
from support import PATIENCE, eventually

PART = 256 << 10


def contents(folder):
    return {
        path.relative_to(folder): path.is_dir() or (path.read_bytes(), path.stat().st_mode & 0o777)
        for path in folder.rglob("*")
    }


class Copies(ShellCase):
    flags = (*ShellCase.flags, "--max-message-bytes=512KiB")
    config = "[template.guest]\nengines = ['python']\n[template.guest.sandbox]\n"

    def setUp(self):
        super().setUp()
        self.there = self.folder / "there"
        self.there.mkdir()
        self.client.ask("workspace.open", workspace="lab", cwd=str(self.there))
        self.addCleanup(self.client.ask, "workspace.close", workspace="lab")

    def test_a_tree_goes_there_and_back(self):
        noise = random.Random(1).randbytes
        for name in "empty", "-rf", "a:b", "é\n$(x)", "\udcff/\udcfe", "n" * 255, *(f"many/{n}" for n in range(40)):
            self.save(f"tree/{name}", noise(len(name) % 5))
        (self.folder / self.save("tree/even", noise(PART))).chmod(0o444)
        (self.folder / self.save("tree/deep/tool", noise(3 * PART + 1))).chmod(0o755)
        (self.folder / "tree/deep/bare").mkdir()
        self.output("cp", "tree", "lab:", self.over("http"))
        self.assertEqual(contents(self.there / "tree"), contents(self.folder / "tree"))
        self.output("cp", "-r", "lab:tree", "back", self.over("tcp"))
        self.assertEqual(contents(self.folder / "back"), contents(self.folder / "tree"))

    def test_where_a_copy_lands(self):
        (self.folder / self.save("site/run", "x")).chmod(0o700)
        self.save("b:c", "y")
        for words in "site lab:new", "site/ lab:new", "site/. lab:flat", "site/run ./b:c lab:both", "site/run lab:d/e/":
            self.output("cp", *words.split())
        landed = {str(path) for path, content in contents(self.there).items() if content is not True}
        self.assertEqual(landed, {"new/run", "new/site/run", "flat/run", "both/run", "both/b:c", "d/e/run"})
        self.output("cp", "-w", "lab", ":both/run", ":flat/.", "got")
        self.output("cp", "lab:both/run", "got/named")
        self.assertEqual(list(contents(self.folder / "got").values()), [(b"x", 0o700)] * 2)

    def test_a_new_folder_keeps_its_permissions(self):
        for name in "keys/inner/a", "open/a":
            (self.folder / self.save(name, "x")).parent.chmod(0o710)
        (self.folder / "keys").chmod(0o700)
        before = self.there.stat().st_mode
        self.output("cp", "keys", "open/.", "lab:")
        self.output("cp", "lab:keys/", "back")
        for top in self.there / "keys", self.folder / "back":
            self.assertEqual([path.stat().st_mode & 0o777 for path in (top, top / "inner")], [0o700, 0o710])
        self.assertEqual(self.there.stat().st_mode, before)

    def test_a_large_file_is_written_through_a_link(self):
        (self.there / "link").symlink_to("real")
        self.output("cp", self.save("large", "x" * PART), "lab:link")
        self.assertEqual((self.there / "real").stat().st_size, PART)

    def test_a_file_that_is_standard_output_is_not_replaced(self):
        (self.there / "more").write_text("b")
        with (self.folder / self.save("log", "a")).open("a") as log:
            self.assertEqual(self.start("cp", "lab:more", "/dev/stdout", stdout=log).wait(PATIENCE), 0)
        self.assertEqual((self.folder / "log").read_text(), "ab")

    def test_a_read_only_file_is_copied_again(self):
        self.client.ask("workspace.open", workspace="again", template="guest")
        for text in "old", "new":
            (self.folder / self.save(f"{text}/object", text)).chmod(0o444)
            self.output("cp", f"{text}/.", "again:objects")
        self.output("cp", "again:objects", "back")
        self.assertEqual(list(contents(self.folder / "back").values()), [(b"new", 0o444)])

    def test_streams(self):
        self.output("cp", "-", "lab:typed", input="\udcff" * PART)
        self.assertEqual(self.output("cp", "lab:typed", "-"), "\udcff" * PART)
        os.mkfifo(self.folder / "pipe")
        command = self.start("cp", "lab:typed", "pipe")
        self.assertEqual(((self.folder / "pipe").read_bytes(), command.wait(PATIENCE)), (b"\xff" * PART, 0))

    def test_links_are_followed_on_the_way_there(self):
        self.save("outside", "x")
        self.save("tree/z", "z")
        for name, destination in ("out", "../outside"), ("loop", "."), ("broken", "nowhere"):
            (self.folder / "tree" / name).symlink_to(destination)
        said = self.failure(1, "cp", "tree", "lab:tree")
        self.assertRegex(said, "tree/broken: No such.*\n.*tree/loop is left out")
        self.assertEqual({path.name: path.read_text() for path in self.there.glob("tree/*")}, {"out": "x", "z": "z"})

    def test_only_links_that_stay_inside_come_back_from_a_sandbox(self):
        links = {"d/up": "..", "d/near": "../f", "far": "../x", "whole": "/x", "around": "d/up/.."}
        self.client.ask("workspace.open", workspace="box", template="guest")
        code = "import os\nos.makedirs('out/d'); os.mkfifo('out/pipe')\n"
        code += f"for name, to in {links}.items(): os.symlink(to, 'out/' + name)"
        self.output("eval", "-w", "box", "-l", "py", code)
        self.output("cp", self.save("f", "x"), "box:out")
        self.assertEqual(self.failure(1, "cp", "box:out", ".").count("is left out"), 4)
        self.assertEqual({path.name for path in (self.folder / "out").rglob("*")}, {"d", "f", "up", "near"})
        self.assertEqual((self.folder / "out/d/near").read_text(), "x")

    def test_an_interrupted_upload_leaves_the_old_file(self):
        (self.there / "kept").write_text("good")
        command = self.start("cp", "-", "lab:kept", stdin=subprocess.PIPE, stderr=subprocess.PIPE)
        command.stdin.write(bytes(2 * PART))
        command.stdin.flush()
        eventually(lambda: len(os.listdir(self.there)) == 2, "the draft")
        command.send_signal(signal.SIGINT)
        self.assertEqual(command.wait(PATIENCE), 130)
        self.assertEqual({path.name: path.read_text() for path in self.there.iterdir()}, {"kept": "good"})

    def fetch_from_mock(self, rows):
        """Its folder has those rows, and it hangs up after the first part of a file. Gives the status."""
        with socket.create_server(str(self.there / "mock"), family=socket.AF_UNIX) as listener:
            command = self.start("cp", f"--connect=unix:{self.there}/mock", "w:.", "got", stderr=subprocess.PIPE)
            with listener.accept()[0] as peer, peer.makefile("rb") as lines:
                for request in map(json.loads, lines):
                    if request["params"].get("offset"):
                        break
                    result = rows if request["method"] == "file.list" else "x" * PART
                    peer.sendall(json.dumps({"id": request["id"], "result": result}).encode() + b"\n")
        (self.there / "mock").unlink()
        return command.wait(PATIENCE)

    def test_a_bad_listing_or_a_hang_up_changes_nothing(self):
        self.save("got/kept", "good")
        before = contents(self.folder)
        for name, status in ("../x", 1), ("..", 1), ("", 1), ("kept\0", 1), (f"{self.folder}/x", 1), ("kept", 69):
            self.assertEqual(self.fetch_from_mock([{"name": name, "kind": "file", "mode": 0o644}]), status, name)
            self.assertEqual(contents(self.folder), before)

    def test_mistakes_are_named(self):
        for words in ("a", "b"), ("lab:a", "lab:b"):
            self.assertIn("WORKSPACE:PATH", self.failure(2, "cp", *words))
        self.assertIn("absent", self.failure(1, "cp", "absent", "lab:"))
        (self.there / "file").touch()
        self.assertIn("file/large", self.failure(1, "cp", self.save("large", "x" * PART), "lab:file/large"))
        self.assertIn("absent", self.failure(1, "cp", "lab:absent", "."))
