"""The licences of the crates that are compiled into the binary, which must travel with it."""

from __future__ import annotations

import json
import platform
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# The command, and the library that it embeds.
PRODUCTS = ("warpglass", "warpglass-driver")
NOTICE_FILES = ("LICENSE", "LICENCE", "COPYING", "NOTICE", "UNLICENSE")


def of_dependencies(repository: Path) -> str:
    """Each distinct text once, after the crates that carry it."""
    carriers: defaultdict[str, list[str]] = defaultdict(list)
    for package in sorted(_linked_packages(repository), key=lambda package: package["id"]):
        for text in _notices_of(package):
            carriers[text.strip()].append(f"{package['name']} {package['version']} ({package['license']})")
    rule = "=" * 80
    return "".join("\n".join([rule, *names, rule, text, "\n"]) for text, names in carriers.items())


def _notices_of(package: dict[str, Any]) -> list[str]:
    entries = sorted(Path(package["manifest_path"]).parent.iterdir())
    files = [path for path in entries if path.is_file() and path.name.upper().startswith(NOTICE_FILES)]
    texts = [path.read_text(encoding="utf-8", errors="replace") for path in files]
    return texts or [f"The crate holds no licence file. Its source is at {package['repository']}"]


def _linked_packages(repository: Path) -> Iterator[dict[str, Any]]:
    host = f"{platform.machine()}-unknown-linux-gnu"
    command = ["cargo", "metadata", "--format-version=1", "--locked", "--filter-platform", host]
    metadata = json.loads(subprocess.run(command, cwd=repository, stdout=subprocess.PIPE, check=True).stdout)
    packages = {package["id"]: package for package in metadata["packages"]}
    edges = {node["id"]: node["deps"] for node in metadata["resolve"]["nodes"]}
    pending = [key for key, package in packages.items() if package["name"] in PRODUCTS]
    seen = set(pending)
    while pending:
        key = pending.pop()
        if packages[key]["source"] is not None:
            yield packages[key]
        linked = {edge["pkg"] for edge in edges[key] if any(use["kind"] is None for use in edge["dep_kinds"])}
        pending += linked - seen
        seen |= linked
