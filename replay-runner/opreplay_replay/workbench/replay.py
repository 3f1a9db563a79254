"""What `show`, `run` and `debug` work on: an anonymized log or a bundle, with its packs."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from opreplay_replay.anonymized import AnonymizedLog, Holds
from opreplay_replay.bundle import is_bundle, unpack_bundle
from opreplay_replay.signature import UNSIGNED_HINT
from opreplay_replay.workbench.runner import Query, StandInSelection, first_call
from opreplay_runtime.errors import BadInput, CheckFailed
from opreplay_runtime.pack import Pack
from opreplay_runtime.scratch import scratch_folder


@dataclass(frozen=True)
class Replay:
    log: AnonymizedLog
    bundled: Pack | None
    given: Pack | None
    reference: Pack | None

    @property
    def pack(self) -> Pack:
        """The one to run."""
        pack = self.given or self.bundled
        if pack is None:
            raise BadInput(f"{self.log.name} is not a bundle, so it has no pack", "name one with --ops PACK")
        return pack

    @property
    def holds_failures(self) -> bool:
        return self.log.header.holds is Holds.FAILURES

    @property
    def is_recorded_pack(self) -> bool:
        return self.pack.digest == self.log.header.pack.digest

    @property
    def other(self) -> Pack | None:
        """The one to compare with: for a changed pack the recorded one, if at hand; else the reference."""
        return self.bundled if self.bundled and not self.is_recorded_pack else self.reference

    def listing(self, selection: StandInSelection) -> Query:
        """The calls as they were recorded."""
        packs = (pack for pack in (self.bundled, self.given) if pack)
        sites = next((pack for pack in packs if pack.build == self.log.header.pack.build), None)
        return Query(self.log, selection, sites)

    def running(self, selection: StandInSelection) -> Query:
        return Query(
            self.log,
            selection,
            self.pack,
            self.pack.folder,
            self.reference.folder if self.reference else None,
        )

    def first_failing(self, start: int) -> int | None:
        """From this position on, the first call that was recorded with a fault or a wrong result."""
        return first_call(Query(self.log, StandInSelection.starting(start, failing=True)))

    def warnings(self) -> Iterator[str]:
        """How the packs differ from those that the log was made with."""
        header = self.log.header
        if not self.is_recorded_pack:
            yield (
                f"this is not the pack that {self.log.name} was recorded with "
                f"(digest {self.pack.digest[:12]}, not {header.pack.digest[:12]})"
            )
        elif self.pack.build != header.pack.build:
            yield "this pack is another build of the recorded sources, so paths are not compared"
        if self.reference and header.reference and self.reference.digest != header.reference.digest:
            yield f"this is not the reference that {self.log.name} was anonymized with"


@contextlib.contextmanager
def open_replay(
    path: Path, ops: Path | None = None, reference: Path | None = None, signer: bytes | None = None
) -> Iterator[Replay]:
    """Packs that are named take the place of a bundle's own. With a `signer`, only its bundles are opened."""
    if not path.is_file():
        raise BadInput(f"{path} {'is not a file' if path.exists() else 'does not exist'}")
    given = Pack.open(ops) if ops else None
    against = Pack.open(reference) if reference else None
    if not is_bundle(path):
        if signer is not None:
            raise CheckFailed(f"{path} is not a bundle, so it is not signed", UNSIGNED_HINT)
        yield Replay(AnonymizedLog(path), None, given, against)
        return
    with scratch_folder("bundle") as folder:
        bundle = unpack_bundle(path, folder, signer)
        yield Replay(bundle.log, bundle.pack, given, against or bundle.reference)
