"""Positions and times, as several commands take them."""

import re
from datetime import datetime

from opreplay_replay.anonymized.layout import POSITIONS


def span(text: str) -> range:
    match = re.fullmatch(r"(\d{0,18})(?:(-|\.\.)(\d{0,18}))?", text.replace(",", ""), re.ASCII)
    if match and match[0]:
        first = int(match[1] or 0)
        last = int(match[3] or POSITIONS - 1) if match[2] else first
        if first <= last:
            return range(first, last + 1)
    raise ValueError("expected a position such as 17, or a range such as 100-199 or 100-")


def moment(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("write it as in 2024-03-01 or 2024-03-01T12:00+01:00") from None
