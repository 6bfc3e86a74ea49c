"""`python -m warpglass`: the command that the wheel installed, whether or not its folder is on PATH."""

from __future__ import annotations

import os
import signal
import sys
from importlib import metadata

_NOT_FOUND = 127


def _installed_command() -> str | None:
    try:
        files = metadata.files("warpglass") or []
    except metadata.PackageNotFoundError:
        return None
    paths = (os.path.abspath(file.locate()) for file in files if file.parts[-2:] == ("bin", "warpglass"))
    return next(filter(os.path.isfile, paths), None)


def main() -> None:
    # Python ignores these, and the user's program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(_installed_command() or "warpglass", ["warpglass", *sys.argv[1:]])
    except OSError as error:
        print(f"error: cannot start warpglass: {error}; install its wheel again", file=sys.stderr)
        sys.exit(_NOT_FOUND)


if __name__ == "__main__":
    main()
