"""Registering the kernel with Jupyter."""

import argparse
import json
import tempfile
from pathlib import Path

from jupyter_client.kernelspec import KernelSpecManager

from .languages import LANGUAGE_INFO


def install(argv: list[str], given: argparse.Namespace) -> str:
    """Gives the folder that it wrote. Anyone may read it, so `argv` names a token's file and never the token."""
    details = [detail for detail in (given.name != "koine" and given.name, given.connect) if detail]
    spec = {
        "argv": argv,
        "display_name": given.display_name or (f"Koine ({', '.join(details)})" if details else "Koine"),
        "language": LANGUAGE_INFO[given.language]["name"],
        "metadata": {"debugger": False},
    }
    with tempfile.TemporaryDirectory() as scratch:
        # A temporary folder's own mode would keep other users out of the copy.
        source = Path(scratch, "kernel")
        source.mkdir()
        (source / "kernel.json").write_text(json.dumps(spec, indent=2) + "\n")
        return KernelSpecManager().install_kernel_spec(str(source), given.name, not given.prefix, prefix=given.prefix)
