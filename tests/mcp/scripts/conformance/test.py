"""The tools that the conformance suite calls: `simple_text` here is its `test_simple_text`."""

import base64
import sys
import time

import koine

_PNG = base64.b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==")
_SVG = '<svg xmlns="http://www.w3.org/2000/svg"/>'


class _Shown:
    def __init__(self, media_type, data):
        self._bundle = {media_type: data}

    def _repr_mimebundle_(self, **_):
        return self._bundle


def simple_text():
    return "This is a simple text response for testing."


def image_content():
    return _PNG


def audio_content():
    return _Shown("audio/wav", b"RIFF\x04\0\0\0WAVE")


def embedded_resource():
    return _Shown("image/svg+xml", _SVG)


def multiple_content_types():
    print("A picture and a drawing:")
    koine.display(_Shown("image/png", _PNG))
    return _Shown("image/svg+xml", _SVG)


def error_handling():
    raise RuntimeError("This tool intentionally returns an error for testing")


def tool_with_progress():
    # Pieces of one stream may be joined on their way.
    for step, stream in enumerate([sys.stdout, sys.stderr, sys.stdout]):
        print("step", step, file=stream, flush=True)
        time.sleep(0.01)


tool_with_logging = logging_tool = streaming_elicitation = tool_with_progress


def trigger_tool_change():
    koine.emit("koine.modules")
