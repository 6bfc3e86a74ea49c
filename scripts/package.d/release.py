"""What a release holds: the binary, and the files that go with it under an installation's prefix."""

from __future__ import annotations

import os
import platform
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import notices

REPOSITORY = Path(__file__).resolve().parents[2]
BINARY = "bin/warpglass"
COMPLETIONS = {
    "bash": "share/bash-completion/completions/warpglass",
    "fish": "share/fish/vendor_completions.d/warpglass.fish",
    "zsh": "share/zsh/site-functions/_warpglass",
}
# The manual, with the files of the repository that it tells the reader to use.
DOCUMENTS = ("README.md", "ARCHITECTURE.md", "docs/**/*", "examples/*", "editors/**/*")
# Those of the libraries that manylinux promises which come with glibc and gcc.
PROMISED_LIBRARY = re.compile(r"ld-linux.*|lib(c|dl|gcc_s|m|pthread|rt|util)\.so\.\d+")

Files = dict[str, bytes]


@dataclass(frozen=True)
class Release:
    version: str
    # A wheel's platform tag, such as `manylinux_2_34_x86_64`.
    platform: str
    # By their paths under a prefix, such as `bin/warpglass`.
    files: Files
    licences: Files

    @classmethod
    def of(cls, binary: Path) -> Release:
        binary = binary.resolve()
        files = {BINARY: binary.read_bytes(), "include/warpglass.h": _output(binary, "header")}
        files.update({path: _output(binary, "completions", shell) for shell, path in COMPLETIONS.items()})
        with tempfile.TemporaryDirectory() as pages:
            _output(binary, "man", "--out", pages)
            files.update(read_files(Path(pages), "*", under="share/man/man1/"))
        files.update(read_files(REPOSITORY, *DOCUMENTS, under="share/doc/warpglass/"))
        licences = read_files(REPOSITORY, "LICENSE-*")
        licences["THIRD-PARTY-NOTICES"] = notices.of_dependencies(REPOSITORY).encode()
        return cls(_output(binary, "--version").decode().split()[1], _platform_of(binary), files, licences)


def build_binary() -> Path:
    target = REPOSITORY / os.environ.get("CARGO_TARGET_DIR", "target")
    command = [
        "cargo",
        "build",
        "--release",
        "--locked",
        "--package",
        "warpglass",
        "--target-dir",
        str(target),
    ]
    subprocess.run(command, cwd=REPOSITORY, check=True)
    return target / "release/warpglass"


def read_files(folder: Path, *patterns: str, under: str = "") -> Files:
    paths = sorted(path for pattern in patterns for path in folder.glob(pattern) if path.is_file())
    return {under + path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _output(*command: Path | str) -> bytes:
    return subprocess.run(
        command, stdout=subprocess.PIPE, check=True, env={**os.environ, "LC_ALL": "C"}
    ).stdout


def _platform_of(binary: Path) -> str:
    """The oldest systems on which the binary loads, and so do the libraries that it extracts."""
    check = ["check", "--log-file=/dev/null", "--require-cuda-init=no"]
    search_path = _output(binary, *check, "printenv", "LD_LIBRARY_PATH")
    libraries = list(Path(os.fsdecode(search_path.strip()).split(":")[0]).glob("*.so*"))
    linking = _output("readelf", "--wide", "--dynamic", "--version-info", binary, *libraries).decode()
    needed = set(re.findall(r"\(NEEDED\).*\[(.+)\]", linking)) - {library.name for library in libraries}
    glibc = [int(minor) for minor in re.findall(r"Name: GLIBC_2\.(\d+)", linking)]
    if "GLIBC_ABI_DT_RELR" in linking:
        glibc.append(36)
    if glibc and all(PROMISED_LIBRARY.fullmatch(name) for name in needed):
        return f"manylinux_2_{max(glibc)}_{platform.machine()}"
    return f"linux_{platform.machine()}"
