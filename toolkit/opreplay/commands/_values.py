"""Times, as several commands take them."""

from datetime import datetime


def moment(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("write it as in 2024-03-01 or 2024-03-01T12:00+01:00") from None
