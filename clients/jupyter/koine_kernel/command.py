"""The words of `koine kernel`."""

import argparse
import gc
import os
import re
import signal
import sys
from pathlib import Path

from .daemon import Daemon
from .languages import LANGUAGE_INFO, language_named

_WRONG_USAGE = 2


def _absolute(path: str) -> str:
    """A kernel starts in its notebook's folder."""
    return str(Path(path).absolute())


def _address(text: str) -> str:
    return f"unix:{_absolute(text[5:])}" if text.startswith("unix:") and text[5:] else text


def _kernel_name(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9._-]*", text.lower()):
        raise argparse.ArgumentTypeError("a kernel's name has only ASCII letters, digits, '.', '_' and '-'")
    return text.lower()


def _add_kernel_options(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    """Those that `install` hands on to `run`."""
    add, private = parser.add_argument, parser.add_argument_group("for the private daemon, as koined has them")
    return [
        add("--connect", "-c", type=_address, metavar="ADDRESS", help="a running daemon (default: a private one)"),
        add("--token-file", type=_absolute, metavar="FILE", help="its token (default: KOINE_TOKEN)"),
        add("--ca-file", type=_absolute, metavar="FILE", help="the authorities that vouch for it, with tls:"),
        add("--template", metavar="NAME", help="what each notebook's workspace is forked from"),
        add(
            "--language",
            "-l",
            type=language_named,
            choices=LANGUAGE_INFO,
            default="python",
            help="of cells that name none (default: python)",
        ),
        private.add_argument("--config", type=_absolute, metavar="FILE"),
        private.add_argument("--modules", type=_absolute, action="append", metavar="FOLDER"),
        private.add_argument("--engines", metavar="NAME,..."),
        private.add_argument("--engine-option", action="append", metavar="LANGUAGE.NAME=VALUE"),
    ]


def _words(options: list[argparse.Action], given: argparse.Namespace) -> list[str]:
    values = ((option.option_strings[0], getattr(given, option.dest)) for option in options)
    return [f"{flag}={each}" for flag, value in values if value for each in (value if type(value) is list else [value])]


def _parser() -> tuple[argparse.ArgumentParser, list[argparse.Action]]:
    parser = argparse.ArgumentParser(prog="koine kernel", description="Koine's Jupyter kernel.")
    verbs = parser.add_subparsers(dest="verb", required=True)
    install = verbs.add_parser("install", help="register the kernel with Jupyter")
    install.add_argument("--name", type=_kernel_name, default="koine", help="what programs call it (default: koine)")
    install.add_argument("--display-name", metavar="TEXT", help="what menus call it")
    place = install.add_mutually_exclusive_group().add_argument
    place("--user", action="store_true", help="for this user, or in JUPYTER_DATA_DIR (the default)")
    place("--prefix", type=_absolute, metavar="FOLDER", help="for the Jupyter that is installed there")
    place(
        "--sys-prefix",
        dest="prefix",
        action="store_const",
        const=sys.prefix,
        help="for a Jupyter in Koine's own environment",
    )
    run = verbs.add_parser("run", help="be the kernel, as Jupyter asks")
    run.add_argument("--connection-file", "-f", required=True, metavar="FILE")
    _add_kernel_options(run)
    return parser, _add_kernel_options(install)


def main() -> int:
    parser, options = _parser()
    given = parser.parse_args()
    koine = Path(os.environ.pop("KOINE_COMMAND"))
    daemon_flags = _words([o for o in options if o.dest in ("config", "modules", "engines", "engine_option")], given)
    if given.connect and daemon_flags:
        parser.error(f"{daemon_flags[0].partition('=')[0]} is for a private daemon, so it cannot go with --connect")
    if not given.connect and (given.token_file or given.ca_file):
        parser.error("--token-file and --ca-file need --connect")
    daemon = Daemon([str(koine.with_name("koined")), *daemon_flags], given.connect, given.token_file, given.ca_file)

    if given.verb == "run":
        # There is no cell to interrupt yet. Unlike SIG_IGN, a handler is not handed down to the daemon.
        signal.signal(signal.SIGINT, lambda *_: None)
        # The daemon starts while ipykernel loads.
        daemon.start_if_private()
        # What loads here stays for good, so looking for garbage in it would only delay the start.
        gc.disable()
        from .application import run_kernel

        gc.freeze()
        gc.enable()
        run_kernel(given.connection_file, daemon, given.template, given.language)
        return 0

    from .installing import install

    argv = [str(koine), "kernel", "run", "--connection-file={connection_file}", *_words(options, given)]
    try:
        daemon.check()
        print(f"Installed the kernel {given.name} in {install(argv, given)}")
    except (OSError, ValueError) as error:
        print(f"koine kernel: {error}", file=sys.stderr)
        return _WRONG_USAGE
    if daemon.needs_token and not given.token_file:
        print("No token was stored: start Jupyter with KOINE_TOKEN set, or install again with --token-file.")
    return 0
