"""Builds packs, and keeps them in a cache by content."""

import contextlib
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from opreplay_engines.compile import cache_key, compile_pack
from opreplay_engines.options import NO_OPTIONS, BuildOptions
from opreplay_engines.sources import Sources
from opreplay_runtime.errors import NO_ROOM, BadInput, OpreplayError, room_hint
from opreplay_runtime.files import cache_home, locked
from opreplay_runtime.installed import installed
from opreplay_runtime.pack import CONTENTS, MANIFEST, Pack
from opreplay_runtime.scratch import draft_of

_CACHED_PACKS = 200


def shipped_sources() -> list[Path]:
    return sorted(installed("share/operators").glob("*.c"))


def build_pack(sources: Sequence[Path], out: Path, options: BuildOptions = NO_OPTIONS) -> Pack:
    """Builds the files, or with none the shipped operators, into the folder `out`, replacing any pack."""
    out = out.resolve()
    _check_replaceable(out, sources)
    gathered = Sources.gather(sources or shipped_sources(), options)
    with _naming_a_full_disk(out):
        out.parent.mkdir(parents=True, exist_ok=True)
        _write_pack(gathered, out)
    return Pack.open(out)


@contextlib.contextmanager
def _naming_a_full_disk(out: Path) -> Iterator[None]:
    """The system names no file then, or only a draft that is gone by now."""
    try:
        yield
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        raise BadInput(
            f"cannot build {out}: {error.strerror}",
            room_hint(error, f"make room in {out.parent} and in the temporary folder, which TMPDIR names"),
        ) from None


def _write_pack(gathered: Sources, out: Path) -> None:
    with draft_of(out) as fresh:
        with _cache_entry(gathered) as cached:
            if cached and _is_whole(cached):
                _copy(cached, fresh)
            else:
                compile_pack(gathered, fresh)
                _remember(fresh, cached)
        _replace(out, fresh)


def _copy(pack: Path, target: Path) -> None:
    """Stops at the first error, where shutil.copytree would raise a list of them."""
    for file in filter(Path.is_file, pack.rglob("*")):
        copy = target / file.relative_to(pack)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)


def _check_replaceable(out: Path, sources: Sequence[Path]) -> None:
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    if not all((out / name).is_file() for name in (MANIFEST, "pack.bc")):
        raise BadInput(f"{out} exists and is not a pack", "choose another name, or remove it")
    if others := sorted(path.name for path in out.iterdir() if path.name not in CONTENTS):
        raise BadInput(f"building would remove {out / others[0]}", "move it out of the pack")
    if any(source.resolve().is_relative_to(out) for source in sources):
        raise BadInput(f"the sources are inside {out}, which would be replaced", "build into another folder")


def _replace(out: Path, fresh: Path) -> None:
    with draft_of(out) as old:
        if out.exists():
            out.rename(old)
        fresh.rename(out)


@contextlib.contextmanager
def _cache_entry(sources: Sources) -> Iterator[Path | None]:
    """Where this build is cached, locked against other builds of it; None if there can be no cache."""
    entry = cache_home() / "packs" / cache_key(sources)[:32]
    lock = entry.with_suffix(".lock")
    try:
        cache_home().mkdir(mode=0o700, parents=True, exist_ok=True)
        entry.parent.mkdir(exist_ok=True)
        lock.touch()  # Marks the entry as used.
    except OSError:
        yield None
        return
    with locked(lock):
        yield entry


def _is_whole(folder: Path) -> bool:
    try:
        Pack.open(folder)
    except OpreplayError:
        return False
    return True


def _remember(pack: Path, entry: Path | None) -> None:
    if entry is None:
        return
    # A cache that cannot be written costs only time.
    with contextlib.suppress(OSError):
        shutil.rmtree(entry, ignore_errors=True)
        _copy(pack, entry)
        for lock in sorted(entry.parent.glob("*.lock"), key=lambda path: path.stat().st_mtime)[
            :-_CACHED_PACKS
        ]:
            shutil.rmtree(lock.with_suffix(""), ignore_errors=True)
            lock.unlink()
