-- A value is a ciphertext of its own type, and nothing else.
\getenv one ONE
SELECT :'one'::enc_int4::text = :'one' AS same_text;
SELECT encode("send int4"(:'one'), 'hex') = :'one' AS same_bytes;
\set VERBOSITY sqlstate
SELECT '1'::enc_int4;
SELECT 'secret'::enc_text;
SELECT :'one'::enc_date;
SELECT 1::enc_int4;
SELECT :'one'::enc_int4::int4;
SELECT :'one'::enc_int4 + 1;
-- Only date_part and the functions that encrypt take a plaintext, and each operator class is sound.
SELECT proname FROM pg_proc
WHERE pronamespace = 'opreplay'::regnamespace AND prosrc <> 'opr_encrypt'
  AND proargtypes::oid[] && '{int4,int8,numeric,float8,text,date}'::regtype[]::oid[]
GROUP BY 1;
SELECT amname, count(*), bool_and(amvalidate(c.oid)) AS valid
FROM pg_opclass c JOIN pg_am a ON a.oid = opcmethod
WHERE opcnamespace = 'opreplay'::regnamespace GROUP BY 1 ORDER BY 1;
SELECT count(*) AS operators, count(*) FILTER (WHERE oprcode::oid = 0) AS undefined
FROM pg_operator WHERE oprnamespace = 'opreplay'::regnamespace;
