"""TPC-C's consistency conditions, numbered as in clause 3.3.2 of its specification.

Each query counts the rows that break one. The eleventh is left out: it holds only until the first delivery.
"""

import psycopg

_DISTRICT_OF = "{0}_w_id = d_w_id AND {0}_d_id = d_id"
_ORDER_OF = "{0}_w_id = o_w_id AND {0}_d_id = o_d_id AND {0}_o_id = o_id"
_ORDERS, _WAITING, _LINES = (
    f"FROM {table} WHERE {_DISTRICT_OF.format(prefix)}"
    for table, prefix in (("orders", "o"), ("new_order", "no"), ("order_line", "ol"))
)
_CUSTOMERS = f"""customer
    LEFT JOIN (
        SELECT o_w_id, o_d_id, o_c_id, sum(ol_amount) AS delivered
        FROM orders JOIN order_line ON {_ORDER_OF.format("ol")}
        WHERE ol_delivery_d IS NOT NULL GROUP BY 1, 2, 3
    ) deliveries ON (o_w_id, o_d_id, o_c_id) = (c_w_id, c_d_id, c_id)
    LEFT JOIN (
        SELECT h_c_w_id, h_c_d_id, h_c_id, sum(h_amount) AS paid FROM history GROUP BY 1, 2, 3
    ) payments ON (h_c_w_id, h_c_d_id, h_c_id) = (c_w_id, c_d_id, c_id)"""

# The rows that each is about, and what must be true of them.
CONDITIONS = {
    1: ("warehouse", "w_ytd = (SELECT sum(d_ytd) FROM district WHERE d_w_id = w_id)"),
    2: (
        "district",
        f"d_next_o_id - 1 = (SELECT max(o_id) {_ORDERS}) "
        f"AND coalesce(d_next_o_id - 1 = (SELECT max(no_o_id) {_WAITING}), true)",
    ),
    3: ("district", f"coalesce((SELECT max(no_o_id) - min(no_o_id) + 1 = count(*) {_WAITING}), true)"),
    4: ("district", f"(SELECT sum(o_ol_cnt) {_ORDERS}) = (SELECT count(*) {_LINES})"),
    5: (
        f"orders LEFT JOIN new_order ON {_ORDER_OF.format('no')}",
        "(o_carrier_id IS NULL) = (no_o_id IS NOT NULL)",
    ),
    6: ("orders", f"o_ol_cnt = (SELECT count(*) FROM order_line WHERE {_ORDER_OF.format('ol')})"),
    7: (
        f"orders JOIN order_line ON {_ORDER_OF.format('ol')}",
        "(ol_delivery_d IS NULL) = (o_carrier_id IS NULL)",
    ),
    8: ("warehouse", "w_ytd = (SELECT sum(h_amount) FROM history WHERE h_w_id = w_id)"),
    9: ("district", f"d_ytd = (SELECT sum(h_amount) FROM history WHERE {_DISTRICT_OF.format('h')})"),
    10: (_CUSTOMERS, "c_balance = coalesce(delivered, 0) - paid"),
    12: (_CUSTOMERS, "c_balance + c_ytd_payment = coalesce(delivered, 0)"),
}


def broken(connection: psycopg.Connection[tuple[int]]) -> list[int]:
    def holds(rows: str, condition: str) -> bool:
        query = f"SELECT count(*) FROM {rows} WHERE ({condition}) IS NOT TRUE"
        return connection.execute(query.encode()).fetchone() == (0,)

    return [number for number, parts in CONDITIONS.items() if not holds(*parts)]
