"""What belongs to a database and is not in pg_dump's archive: roles, its own properties, and statistics."""

from collections.abc import Collection
from typing import Any

import psycopg

from opreplay_database.backup.superuser import Superuser
from opreplay_database.cluster import DATABASE, Cluster
from opreplay_runtime.errors import BadInput

# pg_dump writes these only together with CREATE DATABASE. Settings are copied as they are stored, since SET
# would quote lists anew.
_PROPERTIES = """
WITH here AS (SELECT * FROM pg_database WHERE datname = current_database())
SELECT statement FROM here, LATERAL (
    SELECT 1, format('ALTER DATABASE %I OWNER TO %s;', datname, datdba::regrole)
    UNION ALL SELECT 2, format('ALTER DATABASE %I CONNECTION LIMIT %s IS_TEMPLATE %s;',
                               datname, datconnlimit, datistemplate::text)
    UNION ALL SELECT 3, format('COMMENT ON DATABASE %I IS %L;', datname,
                               shobj_description(oid, 'pg_database'))
    UNION ALL SELECT 4, format('REVOKE ALL ON DATABASE %I FROM PUBLIC, %s;', datname, datdba::regrole)
    UNION ALL SELECT 5, format('GRANT %s ON DATABASE %I TO %s%s;', privilege_type, datname,
                               CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                               CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
              FROM aclexplode(coalesce(datacl, acldefault('d', datdba)))
    UNION ALL SELECT 6, 'DELETE FROM pg_db_role_setting USING pg_database d '
                        'WHERE setdatabase = d.oid AND datname = current_database();'
    UNION ALL SELECT 7, format('INSERT INTO pg_db_role_setting SELECT oid, %L::regrole, %L FROM pg_database '
                               'WHERE datname = current_database();', setrole::regrole, setconfig)
              FROM pg_db_role_setting WHERE setdatabase = here.oid
) AS steps (step, statement)
ORDER BY step
"""
_ANALYZED = """
SELECT DISTINCT format('ANALYZE %s;', starelid::regclass)
FROM pg_statistic JOIN pg_class c ON c.oid = starelid
WHERE c.oid >= 16384 AND relkind IN ('r', 'p', 'm') AND relpersistence <> 't'
"""
_PACKAGED = """
SELECT EXISTS (SELECT FROM pg_extension WHERE extname = 'opreplay'),
       EXISTS (SELECT FROM pg_proc WHERE probin = 'opreplay')
"""


def roles_sql(superuser: Superuser) -> str:
    with superuser.run("pg_dumpall", DATABASE, "--roles-only", "--encoding=UTF8") as dumper:
        sql = dumper.output.read()
        dumper.require_success()
    return sql.decode()


def role_names(connection: psycopg.Connection[Any]) -> list[str]:
    """Quoted as in SQL."""
    return [name for (name,) in connection.execute("SELECT quote_ident(rolname) FROM pg_roles")]


def without_creating(roles: str, existing: Collection[str]) -> str:
    """The roles that exist already are only altered."""
    creations = {f"CREATE ROLE {name};" for name in existing}
    return "\n".join(line for line in roles.split("\n") if line not in creations)


def properties_sql(connection: psycopg.Connection[Any]) -> str:
    return "\n".join(statement for (statement,) in connection.execute(_PROPERTIES))


def analyze_sql(connection: psycopg.Connection[Any]) -> str:
    """Autovacuum has no key. ANALYZE shows the server an order, so tables with no statistics get none."""
    return "\n".join(sorted(statement for (statement,) in connection.execute(_ANALYZED)))


def catalog_state(connection: psycopg.Connection[Any]) -> tuple[bool, bool]:
    """Whether the database has the extension, and whether it has the encrypted types in any form."""
    packaged, present = connection.execute(_PACKAGED).fetchall()[0]
    return packaged, present


def estimated_rows(connection: psycopg.Connection[Any]) -> int:
    query = """SELECT coalesce(sum(greatest(reltuples, pg_stat_get_live_tuples(oid))), 0)::int8
               FROM pg_class WHERE relkind = 'r' AND oid >= 16384"""
    return int(connection.execute(query).fetchall()[0][0])


def require_packaged(connection: psycopg.Connection[Any], cluster: Cluster) -> None:
    if not catalog_state(connection)[0]:
        raise BadInput(
            f"{cluster.folder} was started by an earlier version of opreplay",
            "run `opreplay db stop` and `opreplay db start`, which upgrades it",
        )
