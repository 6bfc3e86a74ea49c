"""The build backend that pip calls (PEP 517). Its settings `binary` and `level` are `scripts/package`'s options."""

from __future__ import annotations

from pathlib import Path

from archives import write_wheel
from release import Release, build_binary


class UnsupportedOperation(Exception):
    """Tells a front end to build the wheel straight from the checkout."""


def build_wheel(
    wheel_directory: str, config_settings: dict[str, str] | None = None, metadata_directory: str | None = None
) -> str:
    settings = config_settings or {}
    binary = Path(settings["binary"]) if "binary" in settings else build_binary()
    return write_wheel(Release.of(binary), Path(wheel_directory), int(settings.get("level", 9))).name


def build_sdist(sdist_directory: str, config_settings: dict[str, str] | None = None) -> str:
    raise UnsupportedOperation("Warpglass has no source distribution: build the wheel, or use its git URL")
