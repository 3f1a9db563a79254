"""Where the native programs, headers and shipped sources are."""

from pathlib import Path

from opreplay_runtime.errors import BadInput

_NATIVE = Path(__file__).parent / "native"


def installed(relative: str) -> Path:
    """A file or folder that the native build installed, such as `bin/opreplay-tracer`."""
    path = _NATIVE / relative
    if not path.exists():
        raise BadInput(f"this installation of opreplay lacks {relative}", "run `make`, or install it again")
    return path
