"""The catalog as a PostgreSQL extension.

There is one script, catalog.py's, and it can run over any earlier catalog. So it both creates the extension
and updates it, and the extension's version is the script's digest. To change the catalog, add a statement to
catalog.py that can be run again: each cluster's next `db start` sees a new version, and runs the script.
"""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from opreplay_database.catalog import INLINE_NAMES, catalog_sql
from opreplay_runtime.pack import Pack

# PostgreSQL wants a script for each pair of versions. Calling the installed version "any" makes one enough.
UPDATE_SQL = (
    "UPDATE pg_catalog.pg_extension SET extversion = 'any' WHERE extname = 'opreplay';\n"
    "ALTER EXTENSION opreplay UPDATE;\n"
)

# The script makes the schema opreplay, which is then a member, so that pg_dump leaves it out as well.
_CONTROL = "default_version = '{version}'\nschema = pg_catalog\nrelocatable = false\nencoding = UTF8\n"

# A catalog that was run as plain SQL consists of loose objects. They are recognized by their functions, so
# that whatever else a superuser has put into the schema stays outside the extension, and in dumps.
_ADOPT = """\
DO $adopt$
DECLARE
    loose record;
BEGIN
    IF EXISTS (SELECT FROM pg_namespace n JOIN pg_roles r ON r.oid = n.nspowner
               WHERE n.nspname = 'opreplay' AND NOT r.rolsuper) THEN
        RAISE 'the schema opreplay belongs to a role that is not a superuser';
    END IF;
    FOR loose IN
        WITH functions AS (
            SELECT p.oid FROM pg_proc p JOIN pg_roles r ON r.oid = p.proowner
            WHERE r.rolsuper AND (p.probin = 'opreplay' OR p.proname = ANY ({names})) AND (
                p.pronamespace = to_regnamespace('opreplay')
                OR p.pronamespace = 'pg_catalog'::regnamespace AND EXISTS (
                    SELECT FROM pg_type
                    WHERE oid = ANY (p.proargtypes) AND typnamespace = to_regnamespace('opreplay')))
        ), types AS (
            SELECT oid FROM pg_type WHERE typinput IN (SELECT oid FROM functions)
        ), classes AS (
            SELECT oid, opcfamily FROM pg_opclass
            WHERE opcnamespace = to_regnamespace('opreplay') AND opcintype IN (SELECT oid FROM types)
        ), objects (catalog, oid) AS (
            SELECT 'pg_namespace'::regclass, oid FROM pg_namespace WHERE nspname = 'opreplay'
            UNION SELECT 'pg_proc', oid FROM functions
            UNION SELECT 'pg_proc', aggfnoid::oid FROM pg_aggregate
                  WHERE aggtransfn IN (SELECT oid FROM functions)
            UNION SELECT 'pg_type', oid FROM types
            UNION SELECT 'pg_operator', oid FROM pg_operator
                  WHERE oprnamespace = to_regnamespace('opreplay') AND oprcode IN (SELECT oid FROM functions)
            UNION SELECT 'pg_cast', oid FROM pg_cast WHERE castfunc IN (SELECT oid FROM functions)
            UNION SELECT 'pg_opclass', oid FROM classes
            UNION SELECT 'pg_opfamily', opcfamily FROM classes
            UNION SELECT 'pg_event_trigger', oid FROM pg_event_trigger
                  WHERE evtfoid IN (SELECT oid FROM functions)
        )
        SELECT found.type, found.identity FROM objects, pg_identify_object(catalog, oid, 0) found
        WHERE NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (catalog, objects.oid, 'e'))
    LOOP
        EXECUTE format('ALTER EXTENSION opreplay ADD %s %s', loose.type, loose.identity);
    END LOOP;
END $adopt$;
"""


@dataclass(frozen=True)
class Extension:
    script: str

    @classmethod
    def of(cls, pack: Pack) -> Self:
        catalog = catalog_sql(pack)
        declared = re.findall(r'CREATE OR REPLACE FUNCTION \w+\."([^"\']+)"', catalog)
        names = ", ".join(f"'{name}'" for name in sorted({*declared, *INLINE_NAMES}))
        return cls(_ADOPT.format(names=f"ARRAY[{names}]") + catalog)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.script.encode()).hexdigest()

    @property
    def version(self) -> str:
        return self.digest[:12]

    def files(self) -> dict[str, str]:
        """What belongs in the folder `extension` of PostgreSQL's share folder, by name."""
        return {
            "opreplay.control": _CONTROL.format(version=self.version),
            f"opreplay--{self.version}.sql": self.script,
            f"opreplay--any--{self.version}.sql": self.script,
        }

    def write(self, folder: Path) -> None:
        for name, text in self.files().items():
            (folder / name).write_text(text, encoding="utf-8")
            (folder / name).chmod(0o644)


def install_sql(*, everywhere: bool) -> str:
    """Updates a database's catalog. One that has none gets it only with `everywhere`."""
    return f"""\
DO $$ BEGIN
    IF EXISTS (SELECT FROM pg_catalog.pg_extension WHERE extname = 'opreplay') THEN
        {UPDATE_SQL.strip()}
    ELSIF {everywhere} OR EXISTS (SELECT FROM pg_catalog.pg_proc WHERE probin = 'opreplay') THEN
        CREATE EXTENSION opreplay;
    END IF;
END $$"""
