"""Listings of directories and zip archives, as mappings from file name to opener."""

import re
from functools import partial
from glob import glob
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

from helpers.data.readers.selection import tokenise_name
from helpers.data.readers.streams import Opener, check_size


def list_directory(directory: Path, *patterns: str) -> dict[str, Opener]:
    """List the files under `directory` that match any of the glob `patterns`."""
    files: dict[str, Any] = {}
    for pattern in patterns:
        for name in glob(pattern, root_dir=directory, recursive=True):
            if (directory / name).is_file():
                files[Path(name).as_posix()] = partial(open, directory / name, "rb")
    return _filter_files(files)


def list_zip(file: IO[bytes]) -> dict[str, Opener]:
    """List the members of a zip archive. zipfile enforces their declared sizes."""
    archive = ZipFile(file)
    check_size(itemsize=sum(member.file_size for member in archive.infolist()))
    if {"xl/workbook.xml", "content.xml"} & {*archive.namelist()}:
        raise ValueError("expected CSV, got an .xlsx or .ods workbook; save it as CSV")
    files: dict[str, Opener] = {}
    for member in archive.infolist():  # the central directory has no checksum
        archive.open(member).close()  # compares the entry with its local header
        if b"PK\1\2" in member.comment + member.extra:  # the next entry's signature
            raise ValueError(f"corrupt entry {member.filename!r}; download it again")
        files[member.filename.replace("\\", "/")] = partial(archive.open, member)
    return _filter_files(files)


def _filter_files(files: dict[str, Opener]) -> dict[str, Opener]:
    """Drop directories, hidden files, and duplicates left by extracting IDX files."""
    names: dict[object, str] = {}
    for name in sorted(files, key=len):
        if not re.search(r"(^|/)(\.[^./]|__MACOSX/|$)", name):
            names.setdefault(tokenise_name(name) if "ubyte" in name else name, name)
    return {name: files[name] for name in sorted(names.values())}
