"""A `workspace.open` that is stopped at any moment of its work."""

import time

from support import ENDED, DaemonCase, RpcError, eventually


class CancelledOpening(DaemonCase):
    flags = ("--engines=python",)

    def test_what_follows_in_its_batch_finds_the_workspace_ended(self):
        for step in range(60):
            name = f"batched-{step}"
            opening = "workspace.open", {"workspace": name}
            using = "evaluate", {"workspace": name, "language": "python", "code": "1"}
            self.client.ask("workspace.close", workspace=self.client.open().name)
            _, reply, _ = self.client.batch(opening, using, ("cancel", {"id": 0}))
            self.assertIn(reply.get("result") or reply["error"]["code"], (1, ENDED), reply)
            self.client.ask("workspace.close", workspace=name)

    def test_it_leaves_no_process(self):
        def is_running(name):
            return any(row["name"] == name and row["pid"] for row in self.client.ask("workspace.list"))

        self.client.open()
        for step in range(100):
            name = f"cancelled-{step}"
            opening = self.client.send("workspace.open", workspace=name)
            time.sleep(step / 10_000)
            self.client.ask("cancel", id=opening)
            try:
                self.client.result(opening)
            except RpcError:
                eventually(lambda name=name: not is_running(name), "its process to end")
            self.client.ask("workspace.close", workspace=name)
