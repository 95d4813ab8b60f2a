"""The methods for files."""

import base64
import os

from guest_support import DENIED, PAST_LIMIT, GuestCase
from support import Workspace, eventually

NOT_FOUND, INVALID = -32004, -32602


def tagged(data):
    return {"$k": "bytes", "value": base64.b64encode(data).decode()}


def read(place, path, **params):
    return base64.b64decode(place.ask("file.read", path=path, **params)["value"])


def refusal(place, method, **params):
    error = place.client.refusal(method, workspace=place.name, **params)
    return error.code, error.data.get("errno")


class Files(GuestCase):
    config = """
        [template.guest]
        limits = { disk_bytes = "1MiB" }
        [template.guest.sandbox]
        read = ["course"]
        write = ["guestbook"]
        [[token]]
        name = "ann"
        token-file = "ann.token"
        template = "guest"
        [[token]]
        name = "page"
        token-file = "page.token"
        methods = ["get"]
    """
    flags = ("--engines=python", "--max-result-bytes=1000000")
    tokens = ("ann", "page")
    files = {"course/notes": "read me", "guestbook": "a long first entry"}

    def places(self):
        folder = self.daemon.file(f"{self.id()}/kept", "").parent
        return Workspace(self.client, self.id(), 0), self.client.open(cwd=str(folder)), self.sign_in("ann").open()

    def test_a_move_as_a_write_keeps_links_and_modes(self):
        setup = "import os; open('old', 'w').write('long text'); os.chmod('old', 0o640); os.symlink('old', 'soft')"
        for place in self.places():
            place.evaluate("python", setup + "; open('usual', 'w').close(); mode = lambda name: os.stat(name).st_mode")
            for to, text in ("new", "a"), ("soft", "b"), ("hard", "c"):
                place.ask("file.write", path="draft", data=text, mode=0o600)
                place.ask("file.move", path="draft", to=to, as_write=True)
                if to == "soft":
                    place.evaluate("python", "os.link('old', 'hard')")
            self.assertEqual([read(place, name) for name in ("new", "old", "soft")], [b"a", b"c", b"c"])
            facts = "mode('new') == mode('usual'), mode('old') & 0o777, os.path.exists('draft')"
            self.assertEqual(place.evaluate("python", facts), [True, 0o640, False])
            self.assertEqual(refusal(place, "file.move", path="old", to="soft", as_write=True), (INVALID, "EINVAL"))

    def test_bytes_go_both_ways(self):
        for place in self.places():
            place.ask("file.write", path="a/b/c", data=tagged(b"\0\xff\1 and more"))
            place.ask("file.write", path="a/b/c", data=tagged(b"\0\xff\1"))
            place.ask("file.write", path="a/b/c", data="é", offset=4)
            self.assertEqual(place.evaluate("python", "open('a/b/c', 'rb').read()"), tagged(b"\0\xff\1\0\xc3\xa9"))
            parts = [read(place, "a/b/c", offset=offset, length=2) for offset in (0, 5, 6, 2**63 - 1)]
            self.assertEqual(parts, [b"\0\xff", b"\xa9", b"", b""])
            place.ask("file.write", path="a/empty/", data="")
            place.ask("file.move", path="a/b/c", to=tagged(b"a/\xff"))
            self.assertEqual([place.ask("file.remove", path="a/b") for _ in range(2)], [True, False])
            self.assertEqual(
                place.ask("file.list", path="a"),
                [{"name": "empty", "kind": "folder", "size": 0}, {"name": tagged(b"\xff"), "kind": "file", "size": 6}],
            )

    def test_a_large_file_goes_in_pieces(self):
        for place in self.places():
            place.ask("file.write", path="sparse", data="end", offset=5 << 30)
            self.assertEqual(read(place, "sparse", offset=(5 << 30) - 1), b"\0end")
            self.assertEqual(refusal(place, "file.read", path="sparse"), (PAST_LIMIT, None))
            self.assertEqual(
                refusal(place, "file.write", path="sparse", data="end", offset=2**63 - 2), (PAST_LIMIT, "EFBIG")
            )
            place.ask("file.remove", path="sparse")

    def test_the_wrong_sort_of_thing_is_refused(self):
        for place in self.places():
            place.ask("file.write", path="odd/file", data="")
            place.evaluate("python", "import os; os.mkfifo('odd/fifo')")
            for path, expected in ("odd", "EISDIR"), ("odd/fifo", None), ("/dev/zero", None), ("odd/file/x", "ENOTDIR"):
                self.assertEqual(refusal(place, "file.read", path=path), (INVALID, expected))
                self.assertEqual(refusal(place, "file.write", path=path, data="x"), (INVALID, expected))
            self.assertEqual(refusal(place, "file.list", path="odd/file"), (INVALID, "ENOTDIR"))
            self.assertEqual(refusal(place, "file.read", path="odd/none"), (NOT_FOUND, "ENOENT"))
            self.assertEqual(refusal(place, "file.write", path="odd/a\0b", data=""), (INVALID, None))

    def test_a_replaced_file_keeps_its_mode_and_its_links(self):
        for place in self.places():
            place.ask("file.write", path="tool/run", data="old", mode=0o750)
            place.evaluate("python", "import os; os.symlink('run', 'tool/soft')")
            place.ask("file.write", path="tool/soft", data="newer")
            run, soft = place.ask("file.list", path="tool", details=True)
            self.assertEqual((run["size"], run["mode"], soft["kind"], soft["target"]), (5, 0o750, "link", "run"))
            place.evaluate("python", "os.link('tool/run', 'tool/hard')")
            place.ask("file.write", path="tool/run", data="new")
            self.assertEqual(read(place, "tool/hard"), b"new")

    def test_files_keep_their_connections_order_but_pass_a_job(self):
        for place in self.places():
            ask, name = place.client.send, place.name
            code = "import os, time\nwhile not os.path.exists('go'): time.sleep(0.01)\nprint('through')"
            job = place.evaluate("python", code, detach=True)["job"]
            eventually(lambda: self.client.ask("status")["running"])
            ask("release", workspace=name, refs=[])
            for number in range(20):
                ask("file.write", workspace=name, path="order", data="x", offset=number)
            ask("file.write", workspace=name, path="go", data="")
            ask("evaluate", workspace=name, language="python", code="time.sleep(0.05); os.rename('order', 'moved')")
            self.assertEqual(read(place, "moved"), b"x" * 20)
            self.assertEqual(
                place.client.ask("job.output", job=job)["chunks"], [{"stream": "stdout", "text": "through\n"}]
            )

    def test_the_folder_stays_where_the_workspace_was_opened(self):
        place = self.client.open(cwd=str(self.daemon.folder / "course"))
        place.evaluate("python", "import os; os.chdir('/')")
        self.assertEqual(read(place, "notes"), b"read me")

    def test_a_sandbox_has_its_own_rights_and_room(self):
        place, outside = self.sign_in("ann").open(), self.daemon.folder
        place.evaluate("python", "import os; os.symlink(to, 'link')", bindings={"to": str(outside / "main.token")})
        for path in str(outside / "main.token"), "link":
            self.assertIn(refusal(place, "file.read", path=path)[0], (NOT_FOUND, DENIED))
        self.assertEqual(read(place, str(outside / "course/notes")), b"read me")
        self.assertEqual(refusal(place, "file.write", path=str(outside / "course/notes"), data="")[0], DENIED)
        place.ask("file.write", path=str(outside / "guestbook"), data="hello")
        self.assertEqual((outside / "guestbook").read_text(), "hello")

        place.ask("file.write", path="kept", data="old")
        self.assertEqual(
            refusal(place, "file.write", path="kept", data=tagged(os.urandom(2 << 20))), (PAST_LIMIT, "ENOSPC")
        )
        self.assertEqual(read(place, "kept"), b"old")
        self.assertEqual([row["name"] for row in place.ask("file.list")], ["kept", "link"])

    def test_a_sandbox_that_can_start_no_thread_still_serves_its_files(self):
        place = self.sign_in("ann").open(limits={"processes": 1})
        job = place.evaluate("python", "import os\nprint(1)\nwhile not os.path.exists('go'): pass", detach=True)["job"]
        place.client.ask("job.output", job=job, wait=True)
        place.ask("file.write", path="go", data="")
        self.assertIsNone(place.client.ask("job.wait", job=job))

    def test_late_output_waits_for_a_request_that_can_take_it(self):
        place = self.client.open(late_output="next", cwd=str(self.daemon.file("late/kept", "").parent))
        late = "import os, threading\ndef late():\n  while not os.path.exists('go'): pass\n"
        place.evaluate("python", late + "  koine.display(5); os.remove('go')\nthreading.Thread(target=late).start()")
        place.ask("file.write", path="go", data="")
        eventually(lambda: len(place.ask("file.list")) == 1)
        self.assertEqual(place.evaluate("python", "1", output="capture")["stdout"], "5\n")

    def test_a_token_with_no_sandbox_has_no_files(self):
        page = self.sign_in("page")
        for method in "file.read", "file.list", "file.remove":
            self.assertEqual(page.refusal(method, path="guestbook").code, DENIED)
