\getenv one ONE
\getenv two TWO
\getenv secret AUTHENTICATION_KEY
CREATE TEMP TABLE t (id int, a enc_int4);
INSERT INTO t VALUES (1, :'two'), (2, NULL), (3, :'one');
SELECT id FROM t ORDER BY a;
-- The client's side of authentication. A real client never shows the server its key.
CREATE EXTENSION pgcrypto SCHEMA public;
SELECT authenticate(hmac('client' || nonce || substr(challenge(nonce), 1, 96), decode(:'secret', 'hex'), 'sha256'))
FROM gen_random_bytes(32) nonce;
DROP EXTENSION pgcrypto;
SELECT id, a < :'two' AS less, a + a = :'two' AS doubled FROM t ORDER BY a;
SELECT sum(a) > max(a) AS more, avg(a) < max(a) AS less FROM t;
SELECT a / (a - a) FROM t;
SELECT extract(fortnight FROM NULL::enc_date) IS NULL AS strict;
