"""A sandbox's limits, which cover all its descendants."""

import errno

from sandboxes import DENIED, NOBODY, SCRIPT_ERROR, SandboxCase
from support import ENDED

MIB = 2**20
COUNT_STARTS = """
import os, subprocess, threading
def count_starts(start):
    for count in range(100):
        try:
            start()
        except (OSError, RuntimeError):
            return count
def thread(): threading.Thread(target=threading.Event().wait, daemon=True).start()
def process(): subprocess.Popen(['sleep', '600'])
"""


class Limits(SandboxCase):
    config = """
        [template.guest]
        limits = { memory_bytes = "512MiB", cpu_seconds = 60, processes = 32, disk_bytes = "8MiB" }
        sandbox = {}

        [template.plain]
        engines = ["python"]
        limits.open_files = 100
    """

    def open(self, **limits):
        return self.client.open(template="guest", limits=limits)

    def assert_ends(self, reason, language, code, **limits):
        error = self.open(**limits).failure(language, code)
        self.assertEqual((error.code, error.data.get("reason")), (ENDED, reason), (code, error))
        for name, most in limits.items():
            self.assertIn(f"the limit {name} is {most}", error.message)
        self.client.ask("ping")

    def test_they_may_be_lowered_but_not_raised(self):
        for name, value in ("memory_bytes", 513 * MIB), ("cpu_seconds", 61), ("processes", 33), ("disk_bytes", 9 * MIB):
            error = self.client.refusal("workspace.open", template="guest", limits={name: value})
            self.assertEqual(error.code, DENIED)
            self.assertIn(name, error.message)
        self.assertEqual(
            self.open(processes=1).evaluate("js", "koine.eval('python', '6') * koine.eval('ruby', '7')"), 42
        )

    def test_threads_and_processes_count_together(self):
        for start, limits, room in ("thread", {}, 31), ("process", {"processes": 4}, 3):
            guest = self.open(**limits)
            self.assertIn(
                guest.evaluate("python", f"{COUNT_STARTS}\ncount_starts({start})"), (room - 1, room, room + 1)
            )
            self.assertEqual(guest.evaluate("python", "[count_starts(thread), count_starts(process)]"), [0, 0])
        self.assertIn(
            guest.evaluate("js", "require('node:child_process').spawnSync('true').error.code"), ("EAGAIN", "ENOMEM")
        )
        self.assertEqual(guest.failure("ruby", "Thread.new {}").data["type"], "ThreadError")

    def test_node_has_its_pool_of_threads_at_the_limit(self):
        code = (
            "const files = require('fs/promises'); await files.writeFile('a', 'b'); await files.readFile('a', 'utf8')"
        )
        self.assertEqual(self.open(processes=1).evaluate("js", code), "b")
        full = self.open(processes=4)
        full.evaluate("python", f"{COUNT_STARTS}\ncount_starts(process)")
        self.assertEqual(full.evaluate("js", code), "b")

    def test_ruby_ends_at_the_limit(self):
        guest = self.open(processes=4)
        guest.evaluate("ruby", "at_exit { exit 3 }; nil")
        guest.evaluate("python", f"{COUNT_STARTS}\ncount_starts(process)")
        self.assertEqual(guest.ask("workspace.finish"), {"status": 3})

    def test_its_folder_fills(self):
        fill = {
            "python": "with open('big', 'wb') as file: file.write(bytes(size))",
            "js": "require('node:fs').writeFileSync('big', Buffer.alloc(size))",
            "ruby": "File.write('big', 'x' * size)",
        }
        for guest, most in (self.open(), 8 * MIB), (self.open(disk_bytes=MIB), MIB):
            for language, code in fill.items():
                guest.evaluate(language, code, bindings={"size": most})
                error = guest.failure(language, code, bindings={"size": most + 1})
                self.assertIn("no space left", error.message.lower())
        error = guest.failure("python", "for number in range(10_000): open(str(number), 'w').close()")
        self.assertIn(f"Errno {errno.ENOSPC}", error.message)

    def test_memory_of_each_language(self):
        for language, code in {
            "python": "import time; kept = b'x' * (48 << 20); time.sleep(600)",
            "js": "globalThis.kept = Buffer.alloc(48 << 20, 1); await new Promise((go) => setTimeout(go, 600e3))",
            "ruby": "kept = 'x' * (48 << 20); sleep 600",
        }.items():
            self.assert_ends("memory", language, code, memory_bytes=32 * MIB)


class OwnUsersLimits(Limits):
    def test_a_template_without_a_sandbox_has_limits_too(self):
        code = "import resource; resource.getrlimit(resource.RLIMIT_NOFILE)[1]"
        self.assertEqual(self.client.open(template="plain").evaluate("python", code), 100)
        self.assertEqual(
            self.client.refusal("workspace.open", template="plain", limits={"open_files": 101}).code, DENIED
        )
        self.assertIn("sandbox", self.client.refusal("workspace.open", limits={"disk_bytes": MIB}).message)

    def test_ruby_does_not_wait_for_ever_to_fork(self):
        error = self.open(processes=3).failure("ruby", "loop { spawn('sleep', '600') }")
        self.assertEqual(error.code, SCRIPT_ERROR)
        self.assertRegex(error.data["type"], "Errno::E(AGAIN|NOMEM)")

    def test_memory_that_no_process_has_to_itself(self):
        for code in (
            "for name in 'ab': open(f'/dev/shm/{name}', 'wb', buffering=0).write(bytes(20 << 20))",
            # Its pages stay, although no process has them mapped.
            "kept = [mmap.mmap(-1, 8 << 20) for _ in range(6)]\n"
            "for part in kept: part.write(bytes(8 << 20)); part.madvise(mmap.MADV_DONTNEED)",
            "for _ in range(8):\n if os.fork() == 0: kept = b'x' * (16 << 20); os.fork(); break",
        ):
            self.assert_ends(
                "memory", "python", f"import mmap, os, time\n{code}\ntime.sleep(600)", memory_bytes=32 * MIB
            )

    def test_time_of_children_that_nobody_waits_for(self):
        code = """
import os, signal, time
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
while True:
    done, running = os.pipe()
    if os.fork() == 0:
        while time.process_time() < 0.2: pass
        os._exit(0)
    os.close(running), os.read(done, 1)
"""
        self.assert_ends("cpu", "python", code, cpu_seconds=1)


class UnprivilegedLimits(Limits):
    user = NOBODY


del Limits
