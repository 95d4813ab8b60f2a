"""Installs and drives kernels as Jupyter does, with all of Jupyter's folders in a temporary one."""

import atexit
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from jupyter_client.manager import KernelManager

sys.path.append(str(Path(__file__).parents[1] / "clients"))
from support.daemon import PATIENCE, PROGRAMS, PROJECT, Daemon, eventually  # noqa: E402

__all__ = ["HAS_PHP", "HOME", "PROJECT", "Daemon", "Kernel", "eventually", "install", "is_alive", "koine"]

_scratch = tempfile.TemporaryDirectory(prefix="koine-")
atexit.register(_scratch.cleanup)
HOME = Path(_scratch.name)
HAS_PHP = (PROGRAMS / "../lib/koine/engines/php").exists()
for variable in [name for name in os.environ if name.startswith(("KOINE_", "JUPYTER_"))]:
    del os.environ[variable]
os.environ.update(JUPYTER_DATA_DIR=str(HOME / "data"), JUPYTER_CONFIG_DIR=str(HOME / "config"))


def koine(*words, cwd=HOME):
    return subprocess.run([PROGRAMS / "koine", *words], cwd=cwd, capture_output=True, text=True, timeout=PATIENCE)


def install(*words, cwd=HOME):
    done = koine("kernel", "install", *words, cwd=cwd)
    assert done.returncode == 0, done.stderr
    return done.stdout


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@dataclass
class Ran:
    reply: dict
    #: Each is (type, content).
    outputs: list

    def of(self, kind):
        return [content for each, content in self.outputs if each == kind]

    def printed(self, stream="stdout"):
        return "".join(content["text"] for content in self.of("stream") if content["name"] == stream)

    @property
    def traceback(self):
        return re.sub(r"\x1b\[\d+m", "", "\n".join(self.reply["traceback"]))


class Kernel:
    def __init__(self, name="koine", **launch):
        self.manager = KernelManager(kernel_name=name, transport="ipc", ip=f"{tempfile.mkdtemp(dir=HOME)}/kernel")
        self.manager.start_kernel(**{"cwd": HOME} | launch)
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(PATIENCE)

    def close(self):
        self.client.stop_channels()
        if self.manager.has_kernel:
            self.manager.shutdown_kernel()

    def reply_to(self, request):
        while (reply := self.client.get_shell_msg(timeout=PATIENCE))["parent_header"]["msg_id"] != request:
            pass
        return reply["content"]

    def broadcasts(self, request):
        while True:
            message = self.client.get_iopub_msg(timeout=PATIENCE)
            if message["parent_header"].get("msg_id") == request:
                yield message["msg_type"], message["content"]

    def finish(self, request):
        outputs = []
        for kind, content in self.broadcasts(request):
            if content.get("execution_state") == "idle":
                return Ran(self.reply_to(request), outputs)
            if kind not in ("status", "execute_input"):
                outputs.append((kind, content))

    def run(self, code, **options):
        return self.finish(self.client.execute(code, **options))

    def value(self, code):
        """The plain text of a cell's result, if it has one."""
        ran = self.run(code)
        assert ran.reply["status"] == "ok", ran.traceback
        assert not ran.printed("stderr"), ran.printed("stderr")
        return next((result["data"]["text/plain"] for result in ran.of("execute_result")), None)

    def start(self, code):
        """Returns once the cell has printed."""
        request = self.client.execute(code)
        next(kind for kind, _ in self.broadcasts(request) if kind == "stream")
        return request

    def question(self):
        return self.client.get_stdin_msg(timeout=PATIENCE)["content"]
