"""The archive: a zip file of a manifest, the database, and the files that the user keeps beside it.

The database goes in as it is, so an archive from an earlier release is brought up to date by the usual migrations.
"""

import json
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from pydantic import BaseModel, Field, ValidationError

from selftune_client import __version__
from selftuned.base.errors import SelftuneError
from selftuned.runtime.context import DATABASE, Runtime
from selftuned.store.backups import copy_database
from selftuned.transfer.settings import portable_settings

ARCHIVE = "selftune-archive.zip"
FORMAT = 1
MAX_FILES = 20_000
MAX_FILE_BYTES = 64 << 20  # of each but the database, which only the free space limits
_MANIFEST = "selftune-archive.json"
# Of the state folder. The rest belongs to this machine, or is written from the database.
_CARRIED = ("eval-sets/*", "unit-tests/*", "memory/*", "activation-rules.json")
_RENDERED = ("memory/context.md", "memory/decisions.md")


class Manifest(BaseModel):
    format: int = FORMAT
    version: str = __version__
    homes: list[str] = Field([], max_length=2)  # the home folder as it was named, and with its links resolved
    settings: dict[str, Any] = {}


def write_archive(runtime: Runtime, output: IO[bytes], scratch: Path) -> None:
    homes = [str(runtime.host.home), str(runtime.host.home.resolve())]
    copy_database(runtime.db.path, scratch / DATABASE)
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        archive.writestr(_MANIFEST, Manifest(homes=homes, settings=portable_settings(runtime)).model_dump_json())
        archive.write(scratch / DATABASE, DATABASE)
        for name in carried_files(runtime.folder):
            archive.write(runtime.folder / name, name)


def carried_files(folder: Path) -> Iterator[str]:
    for pattern in _CARRIED:
        names = (str(path.relative_to(folder)) for path in sorted(folder.glob(pattern)) if path.is_file())
        yield from filter(_is_carried, names)


def unpack(path: Path, scratch: Path) -> Manifest:
    """Only names that we would have written are unpacked, and each is checked against its checksum."""
    try:
        with zipfile.ZipFile(path) as archive:
            if not {_MANIFEST, DATABASE} <= set(archive.namelist()):
                raise unusable(path, "it is not a selftune archive")
            members = [
                it for it in archive.infolist() if it.filename in (_MANIFEST, DATABASE) or _is_carried(it.filename)
            ]
            _check_sizes(path, members, scratch)
            manifest = json.loads(archive.read(_MANIFEST))
            if isinstance(manifest, dict) and manifest.get("format") != FORMAT:
                raise newer(path)
            archive.extractall(scratch, members)
            return Manifest.model_validate_json(archive.read(_MANIFEST))
    except ValidationError as error:
        raise unusable(path, "its manifest is not valid") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError) as error:
        raise unusable(path, f"it is damaged or cut short ({error})") from error


def unusable(path: Path, cause: str) -> SelftuneError:
    remedy = "Nothing was changed. Give a folder or an archive that `selftune export` wrote, or a backup."
    return SelftuneError("INVALID_ARCHIVE", f"{path} cannot be imported: {cause}.", remedy)


def newer(path: Path) -> SelftuneError:
    return SelftuneError("NEWER_ARCHIVE", f"A newer selftune wrote {path}.", "Upgrade selftune, then import it.")


def _is_carried(name: str) -> bool:
    parts = name.split("/")
    plain = all(part and not part.startswith(".") for part in parts)
    fits = any(len(parts) == pattern.count("/") + 1 and Path(name).match(pattern) for pattern in _CARRIED)
    return plain and fits and name not in _RENDERED


def _check_sizes(path: Path, members: list[zipfile.ZipInfo], scratch: Path) -> None:
    """Unpacking stops at the size that a member declares, so these are true bounds."""
    if len(members) > MAX_FILES:
        raise unusable(path, f"it holds over {MAX_FILES:,} files")
    if large := [it.filename for it in members if it.filename != DATABASE and it.file_size > MAX_FILE_BYTES]:
        raise unusable(path, f"{large[0]} is over {MAX_FILE_BYTES >> 20} MB")
    needed = 3 * sum(it.file_size for it in members)  # unpacked, then in the database's log, then in the database
    if needed > shutil.disk_usage(scratch).free:
        message = f"Importing {path} needs {needed >> 20:,} MB of free space in {scratch.parent}."
        raise SelftuneError("STORAGE_FAILED", message, "Nothing was changed. Free some disk space.")
