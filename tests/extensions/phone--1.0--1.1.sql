\echo Use "ALTER EXTENSION phone UPDATE" to load this file. \quit

CREATE FUNCTION area(number phone, digits integer DEFAULT 3, OUT area text)
    AS 'MODULE_PATHNAME', 'phone_area' LANGUAGE C;
