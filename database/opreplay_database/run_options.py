"""The options of a cluster's present run, from `db start` to `db stop`.

They are kept in the cluster's folder, so that a run that was cut short goes on as it was.
"""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

from opreplay_database.publish import require_destination
from opreplay_runtime.errors import BadInput, require_format
from opreplay_runtime.files import atomic_file, locked

RUN_FORMAT = 1
_FILE = "run.json"


@dataclass(frozen=True)
class RunOptions:
    admin: bool = False
    postgres: bool = True
    log: str | None = None
    rotate_bytes: int | None = None
    rotate_seconds: int | None = None

    @classmethod
    def of(cls, folder: Path) -> Self | None:
        """None if the last run ended with `db stop`."""
        path = folder / _FILE
        try:
            fields = json.loads(path.read_bytes())
            require_format(path, fields.pop("format"), RUN_FORMAT)
            return cls(**fields)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise BadInput(
                f"{path} is damaged", "run `opreplay db stop`, and start the cluster with all its options"
            ) from None

    def recording(self) -> dict[str, Any]:
        """The details of the keeper's order `record`."""
        return {"log": self.log, "rotate_bytes": self.rotate_bytes, "rotate_seconds": self.rotate_seconds}


def choose(folder: Path, given: RunOptions, enclave_runs: bool, server_runs: bool) -> RunOptions:
    """The options for `db start`. Those of a run that has not been stopped fill in for any not given."""
    earlier = RunOptions.of(folder)
    if earlier is None:
        return given
    if earlier.log and not given.log and not enclave_runs:
        try:
            require_destination(Path(earlier.log))
        except BadInput as error:
            hint = "give --record another file, or run `opreplay db stop` first to start with no recording"
            raise BadInput(f"{error.cause}, as the interrupted run did", hint) from None
    was_cut_short = not enclave_runs or (earlier.postgres and not server_runs)
    return RunOptions(
        # Starting a running cluster without --admin is the way to shut the superuser out again.
        admin=given.admin or (earlier.admin and (was_cut_short or not given.postgres)),
        postgres=given.postgres and (earlier.postgres or enclave_runs),
        log=given.log or earlier.log,
        rotate_bytes=given.rotate_bytes or earlier.rotate_bytes,
        rotate_seconds=given.rotate_seconds or earlier.rotate_seconds,
    )


def remember(folder: Path, **changes: Any) -> None:
    # The keeper and `db start` each change their own options, perhaps at the same time.
    with locked(folder / "run.lock"):
        options = replace(RunOptions.of(folder) or RunOptions(), **changes)
        with atomic_file(folder / _FILE) as file:
            file.write(json.dumps({"format": RUN_FORMAT, **asdict(options)}).encode())


def forget(folder: Path) -> None:
    (folder / _FILE).unlink(missing_ok=True)
