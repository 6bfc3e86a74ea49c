"""Writes a release as a tar file and as a wheel. The same release always gives the same bytes."""

from __future__ import annotations

import base64
import csv
import gzip
import hashlib
import io
import os
import platform
import stat
import tarfile
import time
import zipfile
from pathlib import Path

from release import BINARY, REPOSITORY, Files, Release, read_files

SUMMARY = "Runs unmodified CUDA and HIP programs on a virtual GPU, to check, debug and profile them"
# A zip file has no time before 1980.
TIMESTAMP = max(int(os.environ.get("SOURCE_DATE_EPOCH", "0")), 315_532_800)


def write_tar(release: Release, folder: Path, level: int) -> Path:
    """One folder, which is laid out as a prefix such as `/usr/local` is."""
    top = f"warpglass-{release.version}-{platform.machine()}-linux"
    files = {**release.files, **_moved(release.licences, "share/doc/warpglass/")}
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for path, data in files.items():
            entry = tarfile.TarInfo(f"{top}/{path}")
            entry.size, entry.mode, entry.mtime = len(data), _mode_of(data), TIMESTAMP
            archive.addfile(entry, io.BytesIO(data))
    return _save(folder / f"{top}.tar.gz", gzip.compress(content.getvalue(), level, mtime=0))


def write_wheel(release: Release, folder: Path, level: int) -> Path:
    name, tag = f"warpglass-{release.version}", f"py3-none-{release.platform}"
    data_files = dict(release.files)
    files = {
        # Not the `sitecustomize.py` beside the package, which would run in every Python of the environment.
        **read_files(REPOSITORY / "crates/cli/python", "warpglass/**/*.py"),
        f"{name}.data/scripts/warpglass": data_files.pop(BINARY),
        **_moved(data_files, f"{name}.data/data/"),
        **_moved(release.licences, f"{name}.dist-info/licenses/"),
        f"{name}.dist-info/METADATA": _metadata(release),
        f"{name}.dist-info/WHEEL": _lines(
            "Wheel-Version: 1.0", "Generator: warpglass", "Root-Is-Purelib: false", f"Tag: {tag}"
        ),
    }
    record = f"{name}.dist-info/RECORD"
    files[record] = _record(files, record)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as wheel:
        for path, data in files.items():
            entry = zipfile.ZipInfo(path, time.gmtime(TIMESTAMP)[:6])
            entry.external_attr = (stat.S_IFREG | _mode_of(data)) << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED, level)
    return _save(folder / f"{name}-{tag}.whl", content.getvalue())


def _metadata(release: Release) -> bytes:
    head = _lines(
        "Metadata-Version: 2.4",
        "Name: warpglass",
        f"Version: {release.version}",
        f"Summary: {SUMMARY}",
        "License-Expression: MIT OR Apache-2.0",
        *(f"License-File: {name}" for name in release.licences),
        "Requires-Python: >=3.9",
        "Description-Content-Type: text/markdown",
        "",
    )
    return head + (REPOSITORY / "README.md").read_bytes()


def _record(files: Files, own_path: str) -> bytes:
    text = io.StringIO()
    rows = csv.writer(text, lineterminator="\n")
    for path, data in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
        rows.writerow([path, f"sha256={digest}", len(data)])
    rows.writerow([own_path, "", ""])
    return text.getvalue().encode()


def _lines(*lines: str) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _moved(files: Files, folder: str) -> Files:
    return {folder + path: data for path, data in files.items()}


def _mode_of(data: bytes) -> int:
    return 0o755 if data.startswith((b"\x7fELF", b"#!")) else 0o644


def _save(path: Path, content: bytes) -> Path:
    """The file gets its name only when it is whole."""
    partial = path.with_name(f"{path.name}.partial")
    try:
        partial.write_bytes(content)
        return partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
