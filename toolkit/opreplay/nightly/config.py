"""The configuration file. Its paths are relative to its own folder."""

from dataclasses import dataclass, field
from pathlib import Path

from opreplay.anonymize import Settings
from opreplay.anonymize.settings import usable_cores
from opreplay.oracle.opening import POSTGRES
from opreplay_rules import load_rules, shipped_sets
from opreplay_rules.files import read_toml
from opreplay_rules.options import Options
from opreplay_runtime.errors import OpreplayError, require_format
from opreplay_runtime.pack import Pack, file_digest
from opreplay_solver.remote import Scheduler
from opreplay_solver.settings import MOST_EFFORT

FORMAT = 1
_KEYS = (
    *(
        "format",
        "logs",
        "pattern",
        "key",
        "packs",
        "rules",
        "reference",
        "bundles",
        "reports",
        "state",
        "cache",
    ),
    *("cache_limit_mb", "keep_days", "metrics", "engine", "search", "seed", "jobs", "dask"),
    *("publish", "oracle", "effort"),
)
_OUTPUTS = ("failures", "paths", "calls")
_PUBLISH_IS_MISSING = (
    'the key "publish" is missing, so every call is published in order, and stand-ins can be tied to rows;'
    ' write publish = "paths", or publish = "calls" to go on as before'
)
_TLS_KEYS = ("tls_ca_file", "tls_cert", "tls_key")


@dataclass(frozen=True)
class Config:
    logs: Path
    pattern: str
    key: Path
    packs: tuple[Path, ...]
    """Each is a pack, or a folder of packs."""
    bundles: Path
    """For the DBA. Nothing else is ever put there."""
    reports: Path
    state: Path
    metrics: Path
    keep_days: int
    """0 keeps everything."""
    settings: Settings
    scheduler: Scheduler | None
    publish: str = "calls"
    """One of "failures", "paths" and "calls". The paths come with the failures."""
    oracles: tuple[str, ...] = ()
    oracle_digests: tuple[str, ...] = ()
    """One for each oracle, which changes when the oracle does."""
    warnings: list[str] = field(default_factory=list)


def load_config(path: Path, scheduler: str | None = None) -> Config:
    """`scheduler` overrides the address in the file."""
    options = read_toml(path)
    options.only(_KEYS)
    require_format(path, options.count("format", FORMAT), FORMAT)
    for key in ("logs", "key", "packs", "bundles", "reports"):
        if key not in options:
            options.fail(None, f'the key "{key}" is missing', "docs/nightly.md has an example")
    packs = options.items("packs")
    if not packs or not all(isinstance(name, str) for name in packs):
        options.fail("packs", "packs must be a list of folders, each in quotes")
    reports = _path(options, "reports")
    state = _path(options, "state", reports / "state")
    rules = options.text("rules", "")
    settings = Settings(
        rules=load_rules(
            rules if rules in shipped_sets() and not options.path(rules).exists() else options.path(rules)
        )
        if rules
        else load_rules(),
        reference=Pack.open(_path(options, "reference")) if "reference" in options else None,
        engine="klee" if options.choice("engine", ("embedded", "klee"), "embedded") == "klee" else "embedded",
        search=options.flag("search") or "search" not in options,
        seed=options.count("seed"),
        effort=_effort(options),
        jobs=options.count("jobs", usable_cores(), least=1),
        cache=_path(options, "cache", state / "cache"),
        cache_limit=options.count("cache_limit_mb", 1024, least=1) << 20,
    )
    oracles = _oracles(options)
    config = Config(
        logs=_path(options, "logs"),
        pattern=options.text("pattern", "*.log"),
        key=_path(options, "key"),
        packs=tuple(options.path(name) for name in packs),
        bundles=_path(options, "bundles"),
        reports=reports,
        state=state,
        metrics=_path(options, "metrics", reports / "opreplay.prom"),
        keep_days=options.count("keep_days"),
        settings=settings,
        scheduler=_scheduler(options.child("dask"), scheduler),
        publish=options.choice("publish", _OUTPUTS, "calls"),
        oracles=tuple(oracles),
        oracle_digests=tuple(oracles.values()),
        warnings=[] if "publish" in options else [f"{path}: {_PUBLISH_IS_MISSING}"],
    )
    if config.pattern in ("", ".") or "/" in config.pattern:
        options.fail("pattern", 'pattern must match the names of files, as "*.log" does')
    if config.publish == "calls":
        settings.rules.require_calls_allowed(
            f'write publish = "paths" or publish = "failures" in {path};'
            f" until then, any earlier bundles of calls stay in {config.bundles}"
        )
    _check_folders(options, config)
    return config


def _path(options: Options, key: str, default: Path | None = None) -> Path:
    return default if default and key not in options else options.path(options.text(key))


def _effort(options: Options) -> float:
    effort = options.number("effort", 1, MOST_EFFORT)
    if effort == 0:
        options.fail("effort", "effort must be above 0")
    return effort


def _oracles(options: Options) -> dict[str, str]:
    """Each one's name, and a digest of it."""
    kinds = f'an oracle is "{POSTGRES}", a Python file that ends in .py, or the folder of a pack'
    oracles = {}
    for name in options.items("oracle"):
        if not isinstance(name, str) or not name or "\0" in name:
            options.fail("oracle", "oracle must be a name in quotes, or a list of them", kinds)
        path = options.path(name).absolute()
        if name == POSTGRES:
            oracles[name] = name
        elif path.is_file() and path.suffix.lower() == ".py":
            oracles[str(path)] = file_digest(path)
        elif path.is_dir():
            try:
                oracles[str(path)] = Pack.open(path).digest
            except OpreplayError as error:
                options.fail("oracle", error.cause, kinds)
        else:
            options.fail("oracle", f'there is no oracle "{name}"', kinds)
    return oracles


def _scheduler(options: Options, address: str | None) -> Scheduler | None:
    options.only(("scheduler", *_TLS_KEYS))
    address = address or options.text("scheduler", "")
    files = [_path(options, key) if key in options else None for key in _TLS_KEYS]
    return Scheduler(address, *files) if address else None


def _check_folders(options: Options, config: Config) -> None:
    if not config.logs.is_dir():
        options.fail("logs", f"there is no folder {config.logs}")
    if not config.metrics.parent.is_dir() and config.metrics.parent not in (config.reports, config.state):
        options.fail("metrics", f"there is no folder {config.metrics.parent}")
    owners = {
        "key": config.key,
        "reports": config.reports,
        "state": config.state,
        "cache": config.settings.cache,
    }
    for key, path in owners.items():
        if path and path.resolve().is_relative_to(config.bundles.resolve()):
            options.fail(
                key,
                f"{key} is inside the folder of bundles, which the DBA reads",
                "it must stay with the owner",
            )
