"""The main job on one bug: a month's total is a few cents off, because exact halves are rounded down."""

import random
import shutil
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from opreplay.anonymize import Settings
from opreplay.build import build_pack
from opreplay.calls import Call
from opreplay.diagnose import Diagnosis, Inquiry, diagnose
from opreplay.diagnose.report import write_report
from opreplay.record import record
from opreplay_enclave.keys import Key
from opreplay_runtime.errors import BadInput, CheckFailed
from opreplay_runtime.installed import installed
from opreplay_runtime.pack import Operator
from opreplay_runtime.values import encode

SALES = 20_000
_MARK = ".opreplay-demo"
# The first release marked a demo's folder by this line in its rule file.
_OLDER_MARK = b"# The rules of the opreplay demo.\n"
_COLUMNS = ("sales.amount", "sales.amount:position")


@dataclass(frozen=True)
class Story:
    diagnosis: Diagnosis
    bundle: Path
    oracle: Path
    report: Path


def run_demo(folder: Path) -> Story:
    _prepare(folder)
    key_file = folder / "owner.key"
    if not key_file.exists():
        Key.generate().save(key_file)
    key = Key.load(key_file)
    for name in ("prices.c", "oracle.py"):
        shutil.copyfile(installed("share/demo") / name, folder / name)
    pack = build_pack([folder / "prices.c"], folder / "pack")
    log, bundle, oracle, report = (
        folder / name for name in ("march.log", "march.bundle", "oracle.py", "report.html")
    )
    record(_made_up_sales(pack.operator("round_price")), pack, key, log)

    diagnosis = diagnose([log], pack, key, bundle, Settings(), Inquiry(oracles=[oracle], real_calls=1))
    write_report(diagnosis, report)
    if not diagnosis.bundle:
        raise CheckFailed("the demo's bug was not reproduced", f"see {report}")
    return Story(diagnosis, bundle, oracle, report)


def _prepare(folder: Path) -> None:
    rules = folder / "rules.toml"
    is_ours = (folder / _MARK).exists() or (rules.is_file() and rules.read_bytes().startswith(_OLDER_MARK))
    if folder.exists() and any(folder.iterdir()) and not is_ours:
        raise BadInput(f"{folder} has other files in it", "name an empty or new folder")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARK).touch()


def _made_up_sales(round_price: Operator) -> list[Call]:
    """Amounts with six places, as after a conversion of currency. About one in 10,000 is an exact half."""
    generator = random.Random(4)
    amount_type, places_type = (argument.type for argument in round_price.arguments)
    amounts = (Decimal(generator.randrange(10**9)).scaleb(-6) for _ in range(SALES))
    places = encode(places_type, 2)
    return [Call(round_price, (encode(amount_type, amount), places), _COLUMNS, 0) for amount in amounts]
