-- TPC-C's nine tables. Only primary and foreign keys are plain.
CREATE TABLE warehouse (
    w_id int PRIMARY KEY,
    w_name enc_text(10), w_street_1 enc_text(20), w_street_2 enc_text(20), w_city enc_text(20),
    w_state enc_text(2), w_zip enc_text(9), w_tax enc_decimal(4, 4), w_ytd enc_decimal(12, 2));

CREATE TABLE district (
    d_w_id int, d_id int,
    d_name enc_text(10), d_street_1 enc_text(20), d_street_2 enc_text(20), d_city enc_text(20),
    d_state enc_text(2), d_zip enc_text(9), d_tax enc_decimal(4, 4), d_ytd enc_decimal(12, 2),
    d_next_o_id enc_int4,
    PRIMARY KEY (d_w_id, d_id));

CREATE TABLE customer (
    c_w_id int, c_d_id int, c_id int,
    c_first enc_text(16), c_middle enc_text(2), c_last enc_text(16),
    c_street_1 enc_text(20), c_street_2 enc_text(20), c_city enc_text(20), c_state enc_text(2),
    c_zip enc_text(9), c_phone enc_text(16), c_since enc_timestamp, c_credit enc_text(2),
    c_credit_lim enc_decimal(12, 2), c_discount enc_decimal(4, 4), c_balance enc_decimal(12, 2),
    c_ytd_payment enc_decimal(12, 2), c_payment_cnt enc_int4, c_delivery_cnt enc_int4, c_data enc_text(500),
    PRIMARY KEY (c_w_id, c_d_id, c_id));
CREATE INDEX ON customer (c_w_id, c_d_id, c_last, c_first);

CREATE TABLE history (
    h_c_w_id int, h_c_d_id int, h_c_id int, h_w_id int, h_d_id int,
    h_date enc_timestamp, h_amount enc_decimal(6, 2), h_data enc_text(24));

CREATE TABLE orders (
    o_w_id int, o_d_id int, o_id int, o_c_id int,
    o_entry_d enc_timestamp, o_carrier_id enc_int2, o_ol_cnt enc_int2, o_all_local enc_bool,
    PRIMARY KEY (o_w_id, o_d_id, o_id));
CREATE INDEX ON orders (o_w_id, o_d_id, o_c_id, o_id);

CREATE TABLE new_order (no_w_id int, no_d_id int, no_o_id int, PRIMARY KEY (no_w_id, no_d_id, no_o_id));

CREATE TABLE order_line (
    ol_w_id int, ol_d_id int, ol_o_id int, ol_number int, ol_i_id int, ol_supply_w_id int,
    ol_delivery_d enc_timestamp, ol_quantity enc_int2, ol_amount enc_decimal(6, 2), ol_dist_info enc_text(24),
    PRIMARY KEY (ol_w_id, ol_d_id, ol_o_id, ol_number));

CREATE TABLE item (
    i_id int PRIMARY KEY,
    i_im_id enc_int4, i_name enc_text(24), i_price enc_decimal(5, 2), i_data enc_text(50));

CREATE TABLE stock (
    s_w_id int, s_i_id int,
    s_quantity enc_int4,
    s_dist_01 enc_text(24), s_dist_02 enc_text(24), s_dist_03 enc_text(24), s_dist_04 enc_text(24),
    s_dist_05 enc_text(24), s_dist_06 enc_text(24), s_dist_07 enc_text(24), s_dist_08 enc_text(24),
    s_dist_09 enc_text(24), s_dist_10 enc_text(24),
    s_ytd enc_int4, s_order_cnt enc_int4, s_remote_cnt enc_int4, s_data enc_text(50),
    PRIMARY KEY (s_w_id, s_i_id));
