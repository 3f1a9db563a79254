-- The rules for objects that involve ciphertext. Such an object gives PostgreSQL's results as it is, or is
-- adapted so that it does, or is refused. guards.py declares the C functions and the event triggers.
-- An argument `objects` has the OIDs to look at, of whatever catalog.

CREATE OR REPLACE FUNCTION opreplay."all objects"() RETURNS oid[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $body$
    SELECT array_agg(oid) FROM (
        SELECT oid FROM pg_class
        UNION ALL SELECT oid FROM pg_constraint
        UNION ALL SELECT oid FROM pg_policy
        UNION ALL SELECT oid FROM pg_proc
        UNION ALL SELECT oid FROM pg_rewrite
        UNION ALL SELECT oid FROM pg_statistic_ext
        UNION ALL SELECT oid FROM pg_trigger
        UNION ALL SELECT oid FROM pg_type) everything
    -- The numbers below this one belong to PostgreSQL's built-in objects.
    WHERE oid >= 12000
$body$;

-- `fastupdate` is NULL if the index does not set it. A partitioned index stores nothing itself, but passes its
-- options on.
CREATE OR REPLACE FUNCTION opreplay."encrypted gin indexes"(objects oid[])
RETURNS TABLE (id oid, fastupdate boolean, is_valid boolean, is_stored boolean)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $body$ BEGIN RETURN QUERY
    SELECT c.oid,
        (SELECT option_value::boolean FROM pg_options_to_table(c.reloptions) WHERE option_name = 'fastupdate'),
        i.indisvalid, c.relkind = 'i'
    FROM pg_class c JOIN pg_am m ON m.oid = c.relam JOIN pg_index i ON i.indexrelid = c.oid
    WHERE c.oid = ANY (objects) AND m.amname = 'gin'
        AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND opreplay."holds ciphertext"(atttypid));
END $body$;

-- The key columns of indexes that hold ciphertext. BRIN stores a summary, so the table's column counts too.
CREATE OR REPLACE FUNCTION opreplay."encrypted index keys"(objects oid[])
RETURNS TABLE (id oid, method name, class name, is_container boolean, is_descending boolean)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $body$ BEGIN RETURN QUERY
    SELECT i.indexrelid, m.amname, c.opcname, NOT opreplay."holds ciphertext"(c.opcintype),
        i.indoption[stored.attnum - 1] & 1 = 1
    FROM pg_index i
        JOIN pg_attribute stored ON stored.attrelid = i.indexrelid AND stored.attnum <= i.indnkeyatts
        JOIN pg_opclass c ON c.oid = i.indclass[stored.attnum - 1]
        JOIN pg_am m ON m.oid = c.opcmethod
    WHERE i.indexrelid = ANY (objects) AND (
        opreplay."holds ciphertext"(stored.atttypid)
        OR opreplay."holds ciphertext"((
            SELECT atttypid FROM pg_attribute
            WHERE attrelid = i.indrelid AND attnum = i.indkey[stored.attnum - 1])));
END $body$;

CREATE OR REPLACE FUNCTION opreplay."stored expressions"(objects oid[])
RETURNS TABLE (catalog regclass, id oid, tree pg_node_tree)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $body$ BEGIN RETURN QUERY
    SELECT 'pg_attrdef'::regclass, oid, adbin FROM pg_attrdef WHERE adrelid = ANY (objects)
    UNION ALL SELECT 'pg_class', indexrelid, indexprs FROM pg_index WHERE indexrelid = ANY (objects)
    UNION ALL SELECT 'pg_class', indexrelid, indpred FROM pg_index WHERE indexrelid = ANY (objects)
    UNION ALL SELECT 'pg_class', partrelid, partexprs FROM pg_partitioned_table WHERE partrelid = ANY (objects)
    UNION ALL SELECT 'pg_constraint', oid, conbin FROM pg_constraint WHERE oid = ANY (objects)
    UNION ALL SELECT 'pg_policy', oid, polqual FROM pg_policy WHERE oid = ANY (objects)
    UNION ALL SELECT 'pg_policy', oid, polwithcheck FROM pg_policy WHERE oid = ANY (objects)
    UNION ALL SELECT 'pg_proc', oid, prosqlbody FROM pg_proc WHERE oid = ANY (objects)
    UNION ALL SELECT 'pg_rewrite', oid, ev_action FROM pg_rewrite WHERE oid = ANY (objects)
    UNION ALL SELECT 'pg_rewrite', oid, ev_qual FROM pg_rewrite WHERE oid = ANY (objects)
    UNION ALL SELECT 'pg_statistic_ext', oid, stxexprs FROM pg_statistic_ext WHERE oid = ANY (objects)
    UNION ALL SELECT 'pg_trigger', oid, tgqual FROM pg_trigger WHERE oid = ANY (objects)
    UNION ALL SELECT 'pg_type', oid, typdefaultbin FROM pg_type WHERE oid = ANY (objects);
END $body$;

CREATE OR REPLACE FUNCTION opreplay."unsafe indexes"(objects oid[])
RETURNS TABLE (id oid, problem text, remedy text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $body$ BEGIN RETURN QUERY
    -- extension/vacuum.c says what VACUUM asks of each access method.
    SELECT g.id, 'VACUUM has no key, so it cannot file the pending list of a GIN index on encrypted values',
        'Drop the index if it exists, and create it without fastupdate.'
    FROM opreplay."encrypted gin indexes"(objects) g WHERE coalesce(g.fastupdate, g.is_stored)
    UNION
    SELECT c.oid, 'VACUUM has no key, so it cannot summarize a BRIN index that reads encrypted values',
        'Drop the index if it exists, and use a B-tree or GiST.'
    FROM pg_class c JOIN pg_am m ON m.oid = c.relam JOIN pg_index i ON i.indexrelid = c.oid
    WHERE c.oid = ANY (objects) AND m.amname = 'brin' AND (
        opreplay."reads ciphertext"(i.indexprs) OR opreplay."reads ciphertext"(i.indpred)
        OR EXISTS (SELECT FROM opreplay."encrypted index keys"(ARRAY[c.oid])))
    UNION
    SELECT k.id,
        'VACUUM has no key, so it cannot free the pages of a DESC index on encrypted arrays, rows or ranges',
        'Drop the index if it exists, and create it without DESC: a B-tree is read in both directions.'
    FROM opreplay."encrypted index keys"(objects) k WHERE k.is_container AND k.is_descending
    UNION
    SELECT k.id, 'record_image_ops compares bytes, and equal encrypted values have different ones',
        'Drop the index if it exists, and create it with the default operator class.'
    FROM opreplay."encrypted index keys"(objects) k WHERE k.class = 'record_image_ops';
END $body$;

CREATE OR REPLACE FUNCTION opreplay."unsafe objects"(objects oid[])
RETURNS TABLE (object text, problem text, remedy text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $body$ BEGIN RETURN QUERY
    SELECT pg_describe_object('pg_class'::regclass, u.id, 0), u.problem, u.remedy
    FROM opreplay."unsafe indexes"(objects) u
    UNION
    SELECT pg_describe_object(e.catalog, e.id, 0), opreplay."misuse in"(e.tree),
        'The server cannot decrypt. Use the encrypted values as they are, and compare them with =.'
    FROM opreplay."stored expressions"(objects) e WHERE opreplay."misuse in"(e.tree) IS NOT NULL
    UNION
    -- extension/keys.c can tell an unchanged key only by =. A needless CASCADE leaves the same values.
    SELECT pg_describe_object('pg_constraint'::regclass, c.oid, 0),
        format('its ON UPDATE action would fire even if a key of %s kept its value', a.atttypid::regtype),
        'Use ON UPDATE CASCADE or NO ACTION, or a key of encrypted integers, texts, dates or timestamps.'
    FROM pg_constraint c JOIN pg_attribute a ON a.attrelid = c.confrelid AND a.attnum = ANY (c.confkey)
    WHERE c.oid = ANY (objects) AND c.contype = 'f' AND c.confupdtype IN ('r', 'n', 'd')
        AND opreplay."holds ciphertext"(a.atttypid) AND NOT opreplay."equal means same"(a.atttypid)
    UNION
    SELECT pg_describe_object('pg_trigger'::regclass, t.oid, 0),
        'suppress_redundant_updates_trigger compares bytes, and equal encrypted values have different ones',
        'Drop the trigger if it exists, and write one that returns NULL if NEW IS NOT DISTINCT FROM OLD.'
    FROM pg_trigger t
    WHERE (t.oid = ANY (objects) OR t.tgrelid = ANY (objects))
        AND t.tgfoid = 'suppress_redundant_updates_trigger'::regproc
        AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = t.tgrelid AND opreplay."holds ciphertext"(atttypid));
END $body$;

-- These are only warned of. A refused CREATE SUBSCRIPTION would leave its slot on the publisher.
CREATE OR REPLACE FUNCTION opreplay."stalled subscribers"(objects oid[])
RETURNS TABLE (object text, problem text, remedy text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $body$ BEGIN RETURN QUERY
    SELECT DISTINCT pg_describe_object(part.catalog, part.id, 0),
        'a subscription has no key, so it cannot write the rows of ' || s.srrelid::regclass,
        'Drop it while the table is subscribed.'
    FROM pg_subscription_rel s, LATERAL (
        SELECT 'pg_class'::regclass, indexrelid FROM pg_index
        WHERE indrelid = s.srrelid AND (
            opreplay."reads ciphertext"(indexprs) OR opreplay."reads ciphertext"(indpred)
            OR EXISTS (SELECT FROM opreplay."encrypted index keys"(ARRAY[indexrelid])))
        UNION ALL SELECT 'pg_constraint', oid FROM pg_constraint
        WHERE conrelid = s.srrelid AND opreplay."reads ciphertext"(conbin)
        UNION ALL SELECT 'pg_attrdef', d.oid
        FROM pg_attrdef d JOIN pg_attribute a ON (a.attrelid, a.attnum) = (d.adrelid, d.adnum)
        WHERE d.adrelid = s.srrelid AND a.attgenerated <> '' AND opreplay."reads ciphertext"(d.adbin)
    ) part (catalog, id)
    WHERE objects && ARRAY[s.srsubid, s.srrelid, part.id];
END $body$;

-- What `db start` warns of.
CREATE OR REPLACE FUNCTION opreplay."hazards"() RETURNS TABLE (object text, problem text, remedy text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $body$
    SELECT pg_describe_object('pg_class'::regclass, id, 0),
        'it is not in use, since VACUUM may have damaged it or its build has failed',
        format('Rebuild it with REINDEX INDEX %s through `opreplay sql`, or drop it.', id::regclass)
    FROM opreplay."encrypted gin indexes"(opreplay."all objects"()) WHERE is_stored AND NOT is_valid
    UNION ALL SELECT * FROM opreplay."unsafe objects"(opreplay."all objects"())
    UNION ALL SELECT * FROM opreplay."stalled subscribers"(opreplay."all objects"())
    ORDER BY 1, 2
$body$;

CREATE OR REPLACE FUNCTION opreplay."adapt"(objects oid[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $body$
DECLARE
    gin regclass;
BEGIN
    FOR gin IN SELECT id FROM opreplay."encrypted gin indexes"(objects) WHERE is_stored AND fastupdate IS NULL LOOP
        EXECUTE format('ALTER INDEX %s SET (fastupdate = off)', gin);
    END LOOP;

    -- ANALYZE asks only a column's own type whether to skip it, and no command sets that for a container.
    UPDATE pg_type SET typanalyze = 'opreplay."analyze"'::regproc
    WHERE oid = ANY (ARRAY(
            SELECT atttypid FROM pg_attribute WHERE attrelid = ANY (objects)
            UNION SELECT unnest(ARRAY[t.oid, t.typarray]) FROM pg_class c JOIN pg_type t ON t.oid = c.reltype
                WHERE c.oid = ANY (objects) AND c.relkind = 'c'
            UNION SELECT typarray FROM pg_type WHERE oid = ANY (objects) AND typtype = 'b'))
        AND typanalyze <> 'opreplay."analyze"'::regproc AND opreplay."holds ciphertext"(oid);

    -- See extension/keys.c. Bit 4 of tgtype stands for UPDATE.
    UPDATE pg_trigger t
    SET tgqual = opreplay."key condition"('opreplay."key differs"'::regproc, c.confrelid, c.confkey)
    FROM pg_constraint c
    WHERE t.oid = ANY (objects) AND c.oid = t.tgconstraint AND c.contype = 'f' AND t.tgrelid = c.confrelid
        AND t.tgtype & (1 << 4) <> 0 AND t.tgfoid <> '"RI_FKey_check_upd"'::regproc AND t.tgqual IS NULL
        AND EXISTS (SELECT FROM pg_attribute
                    WHERE attrelid = c.confrelid AND attnum = ANY (c.confkey)
                        AND opreplay."equal means same"(atttypid));
END $body$;

-- Adapts or refuses what this session's last command has created or altered.
CREATE OR REPLACE FUNCTION opreplay."admit"() RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
-- Planning these queries anew for each command would take far longer than running them.
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $body$
DECLARE
    objects oid[] := opreplay."take touched objects"();
    found_one record;
BEGIN
    IF cardinality(objects) = 0 THEN
        RETURN;
    END IF;
    PERFORM opreplay.adapt(objects);
    FOR found_one IN SELECT * FROM opreplay."unsafe objects"(objects) ORDER BY 1, 2 LOOP
        IF current_setting('opreplay.guards')::boolean THEN
            RAISE feature_not_supported
            USING MESSAGE = format('%s: %s', found_one.object, found_one.problem), HINT = found_one.remedy;
        END IF;
        RAISE WARNING '%: %', found_one.object, found_one.problem USING HINT = found_one.remedy;
    END LOOP;
    FOR found_one IN SELECT * FROM opreplay."stalled subscribers"(objects) ORDER BY 1 LOOP
        RAISE WARNING '%: %', found_one.object, found_one.problem USING HINT = found_one.remedy;
    END LOOP;
END $body$;

CREATE OR REPLACE FUNCTION opreplay."after command"() RETURNS event_trigger
LANGUAGE plpgsql AS $body$ BEGIN PERFORM opreplay.admit(); END $body$;

-- Through the proxy the catalog shows the plain types, so this is the way to tell which columns are encrypted.
CREATE OR REPLACE FUNCTION opreplay.encrypted_columns()
RETURNS TABLE (relation regclass, "column" name, type text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, opreplay, pg_temp AS $body$ BEGIN RETURN QUERY
    SELECT c.oid::regclass, a.attname, format_type(a.atttypid, a.atttypmod)
    FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND a.atttypid >= 12000 AND opreplay."holds ciphertext"(a.atttypid)
    ORDER BY c.oid::regclass::text, a.attnum;
END $body$;

-- Until the guards first run, VACUUM may have filed pending lists by made-up comparisons. Such an index gives wrong
-- results, so it is put out of use, as if its build had failed. REINDEX brings it back.
DO $body$
DECLARE
    objects oid[] := opreplay."all objects"();
    gin regclass;
BEGIN
    IF NOT EXISTS (SELECT FROM pg_catalog.pg_event_trigger
                   WHERE evtname = 'opreplay after command' AND evtenabled <> 'D') THEN
        FOR gin IN SELECT id FROM opreplay."encrypted gin indexes"(objects) WHERE is_stored LOOP
            UPDATE pg_catalog.pg_index SET indisvalid = false, indisready = false WHERE indexrelid = gin;
            EXECUTE pg_catalog.format('ALTER INDEX %s SET (fastupdate = off)', gin);
        END LOOP;
    END IF;
    PERFORM opreplay.adapt(objects);
    -- What cannot be adapted is for `db start` to warn of, and must not make this script fail.
    PERFORM opreplay."take touched objects"();
END $body$
