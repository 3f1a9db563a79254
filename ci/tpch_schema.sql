-- TPC-H with every column encrypted but the keys.
CREATE TABLE region (r_regionkey int PRIMARY KEY, r_name enc_text, r_comment enc_text);
CREATE TABLE nation (n_nationkey int PRIMARY KEY, n_name enc_text, n_regionkey int, n_comment enc_text);
CREATE TABLE supplier (
    s_suppkey int PRIMARY KEY, s_name enc_text, s_address enc_text, s_nationkey int, s_phone enc_text,
    s_acctbal enc_decimal, s_comment enc_text);
CREATE TABLE customer (
    c_custkey int PRIMARY KEY, c_name enc_text, c_address enc_text, c_nationkey int, c_phone enc_text,
    c_acctbal enc_decimal, c_mktsegment enc_text, c_comment enc_text);
CREATE TABLE part (
    p_partkey int PRIMARY KEY, p_name enc_text, p_mfgr enc_text, p_brand enc_text, p_type enc_text,
    p_size enc_int4, p_container enc_text, p_retailprice enc_decimal, p_comment enc_text);
CREATE TABLE partsupp (
    ps_partkey int, ps_suppkey int, ps_availqty enc_int4, ps_supplycost enc_decimal, ps_comment enc_text);
CREATE TABLE orders (
    o_orderkey int PRIMARY KEY, o_custkey int, o_orderstatus enc_text, o_totalprice enc_decimal,
    o_orderdate enc_date, o_orderpriority enc_text, o_clerk enc_text, o_shippriority enc_int4,
    o_comment enc_text);
CREATE TABLE lineitem (
    l_orderkey int, l_partkey int, l_suppkey int, l_linenumber int, l_quantity enc_decimal,
    l_extendedprice enc_decimal, l_discount enc_decimal, l_tax enc_decimal, l_returnflag enc_text,
    l_linestatus enc_text, l_shipdate enc_date, l_commitdate enc_date, l_receiptdate enc_date,
    l_shipinstruct enc_text, l_shipmode enc_text, l_comment enc_text,
    PRIMARY KEY (l_orderkey, l_linenumber));
-- Not unique: below scale 0.01 the generator repeats a few pairs.
CREATE INDEX ON partsupp (ps_partkey, ps_suppkey);
CREATE INDEX ON lineitem (l_partkey, l_suppkey);
CREATE INDEX ON orders (o_custkey);
