"""Where sandboxes meet users and routes."""

import http.client

from guest_support import RAISED, GuestCase, NetworkClient
from support import PATIENCE, eventually, is_alive


class Users(GuestCase):
    config = """
        [template.guest]
        engines = ["python"]
        [template.guest.sandbox]
        [[role]]
        name = "student"
        template = "guest"
        write = ["work.{user}"]
        routes = ["GET /who"]
    """
    flags = ("--engines=python",)

    def issue(self, user):
        return self.client.ask("token.issue", role="student", user=user, ttl_ms=3_600_000)

    def student(self, token):
        client = NetworkClient(self.port(), token)
        self.addCleanup(client.close)
        return client

    def test_a_sandbox_has_no_say_in_users_or_routes(self):
        ann = self.student(self.issue("ann")["token"])
        for code in (
            'koine.issue_token("student", "bo", 1000)',
            'koine.revoke_tokens("ann")',
            'koine.route("GET /mine", print, public=True)',
            'koine.response("text")',
        ):
            failure = ann.failure("python", code)
            self.assertEqual(failure.code, RAISED)
            self.assertIn("not allowed in a sandbox", failure.message)
        self.assertEqual(ann.evaluate("python", "1 + 1"), 2)

    def test_named_sandboxes_end_with_the_last_token(self):
        first, second = self.issue("bo"), self.issue("bo")
        pid = self.student(first["token"]).ask("workspace.open", workspace="kept")["pid"]
        self.student(second["token"]).evaluate("python", "n = 7", workspace="kept")
        self.client.ask("token.revoke", id=first["id"])
        self.assertEqual(self.student(second["token"]).evaluate("python", "n", workspace="kept"), 7)
        self.client.ask("token.revoke", id=second["id"])
        eventually(lambda: not is_alive(pid))

    def test_a_token_with_a_template_may_use_its_routes(self):
        self.as_admin('koine.route("GET /who", lambda request: request["caller"]["user"]); None')
        web = http.client.HTTPConnection("127.0.0.1", self.port("http"), timeout=PATIENCE)
        self.addCleanup(web.close)
        web.request("GET", "/who", headers={"Authorization": "Bearer " + self.issue("cy")["token"]})
        self.assertEqual(web.getresponse().read(), b'"cy"')
