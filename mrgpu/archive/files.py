"""Telling whether a file has changed."""

from pathlib import Path


def stamp_of(file: Path) -> tuple[int, str]:
    """Its size, and a text that any write changes. Empty if the file cannot be reached."""
    try:
        status = file.stat()
    except (OSError, ValueError):
        return 0, ""
    return status.st_size, f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def text_of(name: str) -> str:
    """A file's name as valid Unicode: bytes of an older encoding are spelled out, as in \\xe9."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")
