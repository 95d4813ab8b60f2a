"""Signs people in by password, and gives them tokens of the role `member`."""

import hashlib
import hmac
import json
import secrets
import typing

import koine

_HOUR_MS = 3_600_000
#: Checked in place of an unknown user's, so that the time taken does not tell who has an account.
_NOBODY = {"salt": secrets.token_bytes(16), "digest": b""}


def _digest(password: str, salt: bytes) -> bytes:
    return hashlib.scrypt(password.encode(), salt=salt, n=2**14, r=8, p=1)


def add(user: str) -> str:
    """Makes an account, or gives one a new password. Returns the password."""
    password, salt = secrets.token_urlsafe(9), secrets.token_bytes(16)
    koine.shared.passwords[user] = {"salt": salt, "digest": _digest(password, salt)}
    koine.shared.users.setdefault(user, {"filter": ""})
    koine.revoke_tokens(user)
    return password


def renew() -> typing.Any:
    return koine.issue_token("member", koine.caller.user, _HOUR_MS)


def sign_out() -> None:
    koine.revoke_tokens(koine.caller.user)


def _sign_in(request: typing.Any) -> typing.Any:
    try:
        form = json.loads(request["body"])
        user, password = str(form["user"]), str(form["password"])
    except (ValueError, KeyError, TypeError):
        return koine.response("Send a user and a password, as JSON.", status=400)
    known = koine.shared.passwords.get(user, _NOBODY)
    if not hmac.compare_digest(_digest(password, known["salt"]), known["digest"]):
        return koine.response("The user or the password is wrong.", status=401)
    return koine.issue_token("member", user, _HOUR_MS)


def on_start() -> None:
    koine.shared.setdefault("passwords", {})
    koine.shared.setdefault("users", {})
    koine.route("POST /sign-in", _sign_in, public=True)
