"""What a run leaves for the next: a record of each published log, and the finished chunks of the others."""

import contextlib
import fcntl
import hashlib
import json
import shutil
from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from opreplay.nightly.symptoms import LogSymptom
from opreplay_enclave.log import Chunk
from opreplay_runtime.errors import require_format
from opreplay_runtime.files import PRIVATE, atomic_file

FORMAT = 1
_SEAL_SIZE = hashlib.sha256().digest_size


@dataclass(frozen=True)
class Record:
    job: str
    """A digest of all that the bundle was made from. Empty while a bundle is being published."""
    ended: float
    """When the log's last call was made, in seconds since 1970."""
    symptoms: list[LogSymptom] = field(default_factory=list)


class SavedChunks:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.reused: set[int] = set()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def load(self, chunk: Chunk) -> bytes | None:
        try:
            content = (self.folder / str(chunk.number)).read_bytes()
        except FileNotFoundError:
            return None
        seal, finished = content[:_SEAL_SIZE], content[_SEAL_SIZE:]
        if seal != _seal(chunk, finished):
            return None
        self.reused.add(chunk.number)
        return finished

    def save(self, chunk: Chunk, finished: bytes) -> None:
        # The seal tells a file that was cut short, so there is no need to wait for the disk.
        path = self.folder / str(chunk.number)
        path.touch(PRIVATE)
        path.write_bytes(_seal(chunk, finished) + finished)


def _seal(chunk: Chunk, finished: bytes) -> bytes:
    return hashlib.sha256(bytes([FORMAT]) + chunk.digest + finished).digest()


class State:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.published = folder / "published"
        self._work = folder / "work"
        self._symptoms = folder / "symptoms.json"
        for each in (folder, self.published, self._work):
            each.mkdir(mode=0o700, parents=True, exist_ok=True)

    @contextlib.contextmanager
    def lock(self) -> Iterator[bool]:
        """Yields whether this run is the only one. The lock ends with the process, however that ends."""
        with (self.folder / "lock").open("w") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                yield False
            else:
                yield True

    def names(self) -> list[str]:
        return sorted(path.stem for path in self.published.glob("*.json"))

    def record(self, name: str) -> Record | None:
        """None also if it is damaged: the log is then simply done again."""
        path = self.published / f"{name}.json"
        try:
            fields = json.loads(path.read_bytes())
            require_format(path, fields["format"], FORMAT)
            symptoms = [LogSymptom(**each) for each in fields.get("symptoms", ())]
            return Record(fields["job"], float(fields["ended"]), symptoms)
        except (FileNotFoundError, ValueError, LookupError, TypeError):
            return None

    def remember(self, name: str, record: Record) -> None:
        with atomic_file(self.published / f"{name}.json", PRIVATE) as file:
            file.write(json.dumps({"format": FORMAT, **asdict(record)}).encode())

    def forget(self, name: str) -> None:
        (self.published / f"{name}.json").unlink(missing_ok=True)

    def last_symptoms(self) -> set[str]:
        """The names of those that the last run knew of. If the file is damaged, all are told of again."""
        try:
            fields = json.loads(self._symptoms.read_bytes())
            require_format(self._symptoms, fields["format"], FORMAT)
            return set(fields["symptoms"])
        except (FileNotFoundError, ValueError, LookupError, TypeError):
            return set()

    def remember_symptoms(self, names: Collection[str]) -> None:
        with atomic_file(self._symptoms, PRIVATE) as file:
            file.write(json.dumps({"format": FORMAT, "symptoms": sorted(names)}).encode())

    def saved_chunks(self, job: str) -> SavedChunks:
        """`job` has 64 hexadecimal digits."""
        return SavedChunks(self._work / job)

    def keep_work(self, folders: Collection[Path]) -> None:
        """Removes the saved chunks of other jobs, and nothing that `saved_chunks` did not make."""
        for folder in self._work.glob("[0-9a-f]" * 64):
            if folder not in folders:
                shutil.rmtree(folder)
