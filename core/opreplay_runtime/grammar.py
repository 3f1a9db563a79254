"""pglast has the newest PostgreSQL's grammar. To an older server, some of its keywords are plain names."""

import re

from pglast.parser import ParseError, scan

OLDEST_VERSION = 15

# The keywords that cannot stand everywhere that a name can, by the version that made them so.
_SINCE = {
    **dict.fromkeys(("system_user", "json_array", "json_arrayagg", "json_object", "json_objectagg"), 16),
    **dict.fromkeys(("json", "json_exists", "json_query", "json_scalar", "json_serialize"), 17),
    **dict.fromkeys(("json_table", "json_value", "merge_action"), 17),
}
_ANY = re.compile("|".join(_SINCE), re.IGNORECASE)


def later_keywords(text: str, version: int) -> list[slice]:
    """Where the text has a word that is a keyword to pglast, but not yet to a server of this version."""
    if not _ANY.search(text):
        return []
    try:
        tokens = scan(text)
    except ParseError:
        return []  # The parser will meet the same error.
    places = (slice(token.start, token.end + 1) for token in tokens if token.kind != "NO_KEYWORD")
    return [place for place in places if _SINCE.get(text[place].lower(), 0) > version]


class Requoted:
    """A text that pglast reads as a server of this version reads the original."""

    def __init__(self, original: str, version: int) -> None:
        self.original = original
        self._places = later_keywords(original, version)
        pieces, end = [], 0
        for place in self._places:
            # The spaces keep the quotes from joining those of a neighbour.
            pieces += [original[end : place.start], f' "{original[place].lower()}" ']
            end = place.stop
        self.text = "".join(pieces) + original[end:]

    def original_offset(self, offset: int) -> int:
        for place in self._places:
            if offset < place.start:
                break
            offset = max(place.start, offset - len(' "" '))
        return offset

    def line_and_column(self, offset: int) -> tuple[int, int]:
        """Those in the original, of an offset in `text`."""
        at = self.original_offset(offset)
        return self.original.count("\n", 0, at) + 1, at - self.original.rfind("\n", 0, at)
