"""A bundle: an anonymized log, its pack and perhaps a reference pack, in one ZIP file.

docs/anonymized-log.md gives the layout and the limits. A bundle comes from someone else, so opening one
trusts no name and no size in it.
"""

import contextlib
import json
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from opreplay_replay.anonymized import AnonymizedLog, PackName
from opreplay_replay.anonymized.reader import COPY_AGAIN
from opreplay_replay.signature import SIGNATURE, Signing, require_signature, signature_of
from opreplay_replay.workbench.runner import Query, Runner
from opreplay_runtime.errors import BadInput, CheckFailed, OpreplayError, require_format
from opreplay_runtime.files import atomic_file, naming_if_full, spare_inputs
from opreplay_runtime.pack import MANIFEST, Pack
from opreplay_runtime.scratch import scratch_folder

NEWEST_FORMAT = 2
INDEX, LOG, PACK, REFERENCE = "bundle.json", "calls.anon", "pack", "reference"
MOST_FILES = 10_000
LARGEST_PACKS = 512 << 20
LARGEST_MANIFEST = 32 << 20
_LARGEST_INDEX = 4096

# No part is empty, "." or "..", and none holds a control character or a backslash. Lengths are in bytes.
_PACK_FILE = re.compile(
    rf"(?:{PACK}|{REFERENCE})(?:/(?!\.\.?(?:/|$))[^/\\\x00-\x1f]{{1,255}}){{1,12}}".encode()
)
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OverflowError)


class Unpacked(NamedTuple):
    log: AnonymizedLog
    pack: Pack
    reference: Pack | None


def is_bundle(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PK\3\4"


def holds_calls(path: Path) -> bool:
    """Whether it is an unsigned bundle of calls in their order. Only those are written in format 1."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open(INDEX) as index:
            return _format_of(index.read(_LARGEST_INDEX)) == 1
    except (*_ZIP_ERRORS, LookupError, TypeError, RuntimeError, OSError):
        return False


def make_bundle(
    log: Path, pack: Pack, out: Path, reference: Pack | None = None, *, signing: Signing | None = None
) -> int:
    """Writes the bundle and returns its number of calls. Equal inputs give equal bytes."""
    opened = AnonymizedLog(log)
    _require_same(pack, opened.header.pack, f"the pack that {log} was made with")
    if reference and opened.header.reference:
        _require_same(reference, opened.header.reference, f"the reference that {log} was made with")
    with Runner() as runner:
        runner.groups(Query(opened))  # Reads every chunk, so damage is found while the owner can mend it.

    files = {LOG: log}
    for prefix, each in ((PACK, pack), (REFERENCE, reference)):
        if each:
            files |= {f"{prefix}/{name}": each.folder / name for name in [MANIFEST, *each.manifest["files"]]}
    spare_inputs(out, *files.values())
    _check_members(_members(files), out)
    with scratch_folder("bundle") as scratch, naming_if_full(scratch):
        index, signature = scratch / INDEX, scratch / SIGNATURE
        # The oldest format that can hold it, so that an older opreplay can open all that it understands.
        index.write_text(json.dumps({"format": NEWEST_FORMAT if signing else opened.header.format}) + "\n")
        files[INDEX] = index
        if signing:
            signature.write_bytes(signature_of(files, signing))
            files[SIGNATURE] = signature
        with atomic_file(out) as file, zipfile.ZipFile(file, "w") as archive:
            for member in _members(files):
                with files[member.filename].open("rb") as source, archive.open(member, "w") as target:
                    shutil.copyfileobj(source, target)
    return len(opened)


def unpack_bundle(path: Path, folder: Path, signer: bytes | None = None) -> Unpacked:
    """Writes only regular files, and only below `folder`, which must be empty. It runs none of them.

    With a `signer`, it reads none of them either until their signature has been checked.
    """
    try:
        names = _extract(path, folder)
    except BadInput as error:
        if signer is None:
            raise
        raise CheckFailed(f"the signature cannot be checked: {error.cause}", error.hint) from None
    if signer is not None:
        require_signature(path, {name: folder / name for name in names}, signer)

    log = AnonymizedLog(folder / LOG, str(path))
    pack = _open_pack(folder, PACK, names, path)
    if pack.digest != log.header.pack.digest:
        raise CheckFailed(f"{path} is damaged: its pack is not its log's", COPY_AGAIN)
    has_reference = f"{REFERENCE}/{MANIFEST}" in names
    return Unpacked(log, pack, _open_pack(folder, REFERENCE, names, path) if has_reference else None)


def _extract(path: Path, folder: Path) -> set[str]:
    """Returns the names of the members."""
    with _naming_damage(path), zipfile.ZipFile(path) as archive:
        members, names = archive.infolist(), set(archive.namelist())
        if any(member.header_offset < 0 for member in members):
            raise zipfile.BadZipFile
        if INDEX not in names:
            raise BadInput(f"{path} is a ZIP file, but not a bundle", "make one with `opreplay bundle`")
        _require_plain(archive.getinfo(INDEX), path)
        if archive.getinfo(INDEX).file_size > _LARGEST_INDEX:
            raise zipfile.BadZipFile
        with archive.open(INDEX) as file:
            require_format(path, _format_of(file.read(_LARGEST_INDEX)), NEWEST_FORMAT)
        _check_members([member for member in members if member.filename != INDEX], path)
        for member in members:
            target = folder / member.filename
            target.parent.mkdir(parents=True, exist_ok=True)
            # zipfile stops at the size that a member declares, and then checks its CRC.
            with naming_if_full(target), archive.open(member) as source, target.open("xb") as file:
                shutil.copyfileobj(source, file)
    return names


def _require_same(pack: Pack, recorded: PackName, what: str) -> None:
    if pack.digest != recorded.digest:
        raise BadInput(
            f"{pack.folder} is not {what} (digest {pack.digest[:12]}, not {recorded.digest[:12]})",
            "build the pack from the same sources",
        )


def _members(files: dict[str, Path]) -> list[zipfile.ZipInfo]:
    return [_member(name, path.stat().st_size) for name, path in sorted(files.items())]


def _member(name: str, size: int) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name)  # Dated 1980.
    member.file_size = size
    member.external_attr = 0o100644 << 16
    member.compress_type = zipfile.ZIP_STORED if name in (INDEX, LOG, SIGNATURE) else zipfile.ZIP_DEFLATED
    return member


def _check_members(members: list[zipfile.ZipInfo], bundle: Path) -> None:
    names = [member.filename for member in members]
    if len(names) > MOST_FILES:
        raise BadInput(f"{bundle} has more than {MOST_FILES:,} files")
    if not {LOG, f"{PACK}/{MANIFEST}"} <= set(names) or len(set(names)) < len(names):
        raise BadInput(f"{bundle} lacks its log or its pack, or has a file twice")
    for member in members:
        _require_plain(member, bundle)
        if member.filename not in (LOG, SIGNATURE) and not _PACK_FILE.fullmatch(
            member.filename.encode(errors="replace")
        ):
            raise BadInput(f'{bundle} has a file whose name is not allowed: "{member.filename[:100]}"')
        if member.filename.endswith(f"/{MANIFEST}") and member.file_size > LARGEST_MANIFEST:
            raise BadInput(f"{bundle} has a manifest of more than {LARGEST_MANIFEST >> 20} MiB")
    if sum(member.file_size for member in members if member.filename != LOG) > LARGEST_PACKS:
        raise BadInput(f"the packs in {bundle} are larger than {LARGEST_PACKS >> 20} MiB")


def _require_plain(member: zipfile.ZipInfo, bundle: Path) -> None:
    """The log has no limit, so it must be stored: then it is no larger than the bundle."""
    methods = [zipfile.ZIP_STORED] if member.filename == LOG else [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED]
    if member.compress_type not in methods or member.flag_bits & 1:
        raise BadInput(f"{bundle} was repacked or encrypted", "use the file as opreplay wrote it")


def _format_of(index: bytes) -> int:
    with contextlib.suppress(RecursionError):
        match json.loads(index):
            case {"format": int(found)}:
                return found
    raise ValueError


def _open_pack(folder: Path, prefix: str, names: set[str], bundle: Path) -> Pack:
    try:
        # Before Pack.open reads them: a manifest may name only files that came with it.
        listed = json.loads((folder / prefix / MANIFEST).read_bytes())["files"]
        if all(f"{prefix}/{name}" in names for name in listed):
            return Pack.open(folder / prefix)
    except OpreplayError as error:
        cause = error.cause.replace(f"{folder}/", "")
        raise type(error)(f"in {bundle}, {cause}", error.hint if "format" in cause else COPY_AGAIN) from None
    except (ValueError, LookupError, TypeError, RecursionError, IsADirectoryError):
        pass
    raise CheckFailed(f"{bundle} is damaged: {prefix}/{MANIFEST} does not describe its files", COPY_AGAIN)


@contextlib.contextmanager
def _naming_damage(bundle: Path) -> Iterator[None]:
    try:
        yield
    except (FileExistsError, NotADirectoryError):
        raise BadInput(f"{bundle} has two files of one name") from None
    except _ZIP_ERRORS:
        raise CheckFailed(f"{bundle} is cut short or damaged", COPY_AGAIN) from None
