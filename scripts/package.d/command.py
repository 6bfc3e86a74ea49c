"""Packages Warpglass as a release archive and as a wheel, which hold the same binary."""

from __future__ import annotations

import argparse
import hashlib
import subprocess
import sys
from pathlib import Path

from archives import write_tar, write_wheel
from release import REPOSITORY, Release, build_binary


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/package", description=__doc__)
    parser.add_argument("--binary", type=Path, metavar="FILE", help="default: a release build of this tree")
    parser.add_argument("--out", type=Path, metavar="DIR", default=REPOSITORY / "dist", help="default: dist")
    parser.add_argument(
        "--level", type=int, choices=range(10), metavar="N", default=9, help="of compression, from 0 to 9"
    )
    options = parser.parse_args()
    try:
        release = Release.of(options.binary or build_binary())
        options.out.mkdir(parents=True, exist_ok=True)
        packages = [write(release, options.out, options.level) for write in (write_tar, write_wheel)]
        sums = (f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n" for path in packages)
        (options.out / "SHA256SUMS").write_text("".join(sums))
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: cannot package Warpglass: {error}")
    print(*packages, sep="\n")


if __name__ == "__main__":
    main()
