"""Tells the shipped operators from a user's, which may have had their names before they were shipped."""

from pathlib import Path

MARK = b"This line marks the file as shipped with opreplay."
"""A shipped source keeps this when it is copied or mended."""

_FIRST = """
date_add_days date_cmp date_eq date_extract_day date_extract_dow date_extract_doy date_extract_epoch
date_extract_isodow date_extract_month date_extract_quarter date_extract_week date_extract_year date_ge
date_gt date_le date_lt date_max date_min date_ne date_sub date_sub_days date_to_timestamp decimal_abs
decimal_add decimal_avg_final decimal_cmp decimal_div decimal_eq decimal_fit decimal_ge decimal_gt
decimal_le decimal_lt decimal_max decimal_min decimal_mod decimal_mul decimal_ne decimal_neg decimal_pow
decimal_round decimal_sub decimal_to_float4 decimal_to_float8 decimal_to_int4 decimal_to_int8 float4_abs
float4_add float4_avg_step float4_cmp float4_div float4_eq float4_ge float4_gt float4_le float4_lt
float4_max float4_min float4_mul float4_ne float4_neg float4_sub float4_to_decimal float4_to_float8
float4_to_int4 float4_to_int8 float8_abs float8_add float8_avg_final float8_cmp float8_div float8_eq
float8_ge float8_gt float8_le float8_lt float8_max float8_min float8_mul float8_ne float8_neg float8_pow
float8_sub float8_to_decimal float8_to_float4 float8_to_int4 float8_to_int8 int4_abs int4_add int4_avg_final
int4_cmp int4_div int4_eq int4_ge int4_gt int4_le int4_lt int4_max int4_min int4_mod int4_mul int4_ne
int4_neg int4_sub int4_sum_step int4_to_decimal int4_to_float4 int4_to_float8 int4_to_int8 int4_to_text
int8_abs int8_add int8_cmp int8_div int8_eq int8_ge int8_gt int8_le int8_lt int8_max int8_min int8_mod
int8_mul int8_ne int8_neg int8_sub int8_sum_step int8_to_decimal int8_to_float4 int8_to_float8 int8_to_int4
int8_to_text text_cmp text_concat text_eq text_ge text_gt text_le text_length text_like text_lower text_lt
text_max text_min text_ne text_not_like text_substring text_substring_from text_to_int4 text_to_int8
text_upper timestamp_add_interval timestamp_cmp timestamp_eq timestamp_extract_day timestamp_extract_dow
timestamp_extract_doy timestamp_extract_epoch timestamp_extract_hour timestamp_extract_isodow
timestamp_extract_minute timestamp_extract_month timestamp_extract_quarter timestamp_extract_second
timestamp_extract_week timestamp_extract_year timestamp_ge timestamp_gt timestamp_le timestamp_lt
timestamp_max timestamp_min timestamp_ne timestamp_to_date
"""
FIRST_OPERATORS = frozenset(_FIRST.split())
"""Those of the first release, whose files had no mark. Whoever defines one of these names means that one."""


def is_marked(source: Path) -> bool:
    return MARK in source.read_bytes()
