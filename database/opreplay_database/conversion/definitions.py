"""Queries for the definitions of objects. Each gives the fields of a Dependent: a description, the statement
that drops the object, the one that creates it, and those that follow (of which some are NULL)."""


def _grants(acl: str, columns: str, table: str) -> str:
    return f"""ARRAY(
        SELECT format('GRANT %%s %%s ON %%s TO %%s%%s', privilege_type, {columns}, {table},
                      CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                      CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
        FROM aclexplode({acl}))"""


# The comment and the rights of the column `a`.
_OF_COLUMN = f"""
    ARRAY[format('COMMENT ON COLUMN %%s.%%I IS ', attrelid::regclass, attname)
          || quote_literal(col_description(attrelid, attnum))]
    || {_grants("attacl", "format('(%%I)', attname)", "attrelid::regclass")}"""

# The properties of the index `i` that its definition lacks.
_OF_INDEX = """coalesce((
    SELECT ARRAY[
        format('COMMENT ON INDEX %%s IS ', indexrelid::regclass)
            || quote_literal(obj_description(indexrelid, 'pg_class')),
        format('ALTER INDEX %%s SET TABLESPACE ', indexrelid::regclass)
            || (SELECT quote_ident(spcname) FROM pg_tablespace WHERE oid = reltablespace),
        CASE WHEN indisclustered
             THEN format('ALTER TABLE %%s CLUSTER ON %%I', indrelid::regclass, relname) END,
        CASE WHEN indisreplident
             THEN format('ALTER TABLE %%s REPLICA IDENTITY USING INDEX %%I', indrelid::regclass, relname) END]
    FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid WHERE indexrelid = {index}), '{{}}')"""

CONSTRAINT = f"""
SELECT pg_describe_object('pg_constraint'::regclass, k.oid, 0),
    format('ALTER TABLE %%s DROP CONSTRAINT %%I', conrelid::regclass, conname),
    format('ALTER TABLE %%s ADD CONSTRAINT %%I %%s', conrelid::regclass, conname,
           pg_get_constraintdef(k.oid)),
    ARRAY[format('COMMENT ON CONSTRAINT %%I ON %%s IS ', conname, conrelid::regclass)
          || quote_literal(obj_description(k.oid, 'pg_constraint'))]
    || {_OF_INDEX.format(index="k.conindid AND k.contype <> 'f'")}
FROM pg_constraint k WHERE k.oid = %s
"""

INDEX = f"""
SELECT pg_describe_object('pg_class'::regclass, i.oid, 0), format('DROP INDEX %%s', i.oid::regclass),
    pg_get_indexdef(i.oid), {_OF_INDEX.format(index="i.oid")}
FROM pg_class i WHERE i.oid = %s
"""

# The rounding of a numeric(p, s) is part of what the expression stores, and is not printed with it.
_STORED = """
    CASE WHEN atttypid = 'numeric'::regtype AND atttypmod <> -1
         THEN format('(%%s)::%%s', pg_get_expr(adbin, adrelid), format_type(atttypid, atttypmod))
         ELSE pg_get_expr(adbin, adrelid) END"""
_FROM_DEFAULT = """
FROM pg_attrdef d JOIN pg_attribute a ON (attrelid, attnum) = (adrelid, adnum)
WHERE adrelid = %s AND adnum = %s
"""

EXPRESSION = (
    """SELECT (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = %s AND adnum = %s)"""
)

DEFAULT = f"""
SELECT pg_describe_object('pg_attrdef'::regclass, d.oid, 0),
    format('ALTER TABLE ONLY %%s ALTER %%I DROP DEFAULT', adrelid::regclass, attname),
    format('ALTER TABLE ONLY %%s ALTER %%I SET DEFAULT %%s', adrelid::regclass, attname, {_STORED}),
    ARRAY[]::text[]
{_FROM_DEFAULT}"""

GENERATED = f"""
SELECT pg_describe_object('pg_class'::regclass, adrelid, adnum),
    format('ALTER TABLE %%s DROP COLUMN %%I', adrelid::regclass, attname),
    format('ALTER TABLE %%s ADD COLUMN %%I %%s %%s %%s GENERATED ALWAYS AS (%%s) %%s',
           adrelid::regclass, attname, format_type(atttypid, atttypmod),
           (SELECT 'COLLATE ' || attcollation::regcollation FROM pg_type
            WHERE oid = atttypid AND typcollation <> attcollation),
           CASE WHEN attnotnull THEN 'NOT NULL' END, {_STORED},
           CASE attgenerated WHEN 's' THEN 'STORED' ELSE 'VIRTUAL' END),
    {_OF_COLUMN}
{_FROM_DEFAULT}"""

# Default privileges may give a new view rights that the old one did not have, so those are revoked first.
VIEW = f"""
SELECT pg_describe_object('pg_class'::regclass, v.oid, 0), format('DROP %%s %%s', kind, v.oid::regclass),
    format('CREATE %%s %%s %%s %%s AS %%s %%s', kind, v.oid::regclass,
           'WITH (' || array_to_string(reloptions, ', ') || ')',
           (SELECT 'TABLESPACE ' || quote_ident(spcname) FROM pg_tablespace WHERE oid = reltablespace),
           rtrim(pg_get_viewdef(v.oid), ';'), CASE WHEN NOT relispopulated THEN 'WITH NO DATA' END),
    ARRAY[format('ALTER %%s %%s OWNER TO %%s', kind, v.oid::regclass, relowner::regrole),
          format('COMMENT ON %%s %%s IS ', kind, v.oid::regclass)
              || quote_literal(obj_description(v.oid, 'pg_class'))]
    || CASE WHEN relacl IS NOT NULL OR EXISTS (SELECT FROM pg_default_acl) THEN
       ARRAY(SELECT format('REVOKE ALL ON %%s FROM %%s', v.oid::regclass,
                           CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
             FROM (SELECT relowner
                   UNION SELECT grantee FROM pg_default_acl, aclexplode(defaclacl)) g (grantee))
       || {_grants("coalesce(relacl, acldefault('r', relowner))", "''", "v.oid::regclass")} END
    || ARRAY(SELECT unnest({_OF_COLUMN}) FROM pg_attribute a WHERE attrelid = v.oid AND attnum > 0)
FROM pg_class v, LATERAL (SELECT CASE relkind WHEN 'm' THEN 'MATERIALIZED VIEW' ELSE 'VIEW' END) k (kind)
WHERE v.oid = %s
"""
