"""Lets the rules see a log's columns, so that an entry that misses its column does not leave it open."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from opreplay.anonymize.settings import Settings
from opreplay_enclave.log import Log
from opreplay_rules import Rules
from opreplay_rules.coverage import doubt_warnings, open_column_warnings
from opreplay_runtime.terminal import printable
from opreplay_runtime.types import Type


def settings_for_logs(settings: Settings, *logs: Log) -> Settings:
    """Every pipeline calls this before it traces a log. It warns of each column that is hidden in doubt."""
    labels = [each for log in logs for each in log.labels]
    rules = settings.rules.for_log(
        (label for _, label in labels), lambda: (use for log in logs for use in log.uses())
    )
    warn_of_doubts(rules, labels)
    _warn(open_column_warnings(rules, labels))
    return replace(settings, rules=rules)


def warn_of_doubts(rules: Rules, labels: Sequence[tuple[Type, str]]) -> None:
    _warn(doubt_warnings(rules, labels))


def _warn(warnings: Sequence[str]) -> None:
    """The warnings go to standard error, unless the calling program has set up logging."""
    for warning in warnings:
        logging.getLogger("opreplay").warning("warning: %s", printable(warning))
