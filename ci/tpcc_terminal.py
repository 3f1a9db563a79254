"""TPC-C's five transactions, by clause 2 of its specification, with no keying or thinking time.

It calls libpq directly, with prepared statements. A slower driver would hide what the proxy costs. Row locks
keep the data consistent under READ COMMITTED, and are always taken in one order, so nothing deadlocks.
"""

from decimal import Decimal

from psycopg import pq

from tpcc_data import DISTRICTS, Dice, Scale, last_name

# A deck with the specification's least share of each transaction but the first.
MIX = {"new_order": 10, "payment": 10, "order_status": 1, "delivery": 1, "stock_level": 1}

_CUSTOMER = "c_w_id = $1 AND c_d_id = $2 AND c_id = $3"
_LINES = "ol_w_id = $1 AND ol_d_id = $2 AND ol_o_id = $3"
_TAKE_STOCK = """
    UPDATE stock SET
        s_quantity = CASE WHEN s_quantity - $3 >= 10 THEN s_quantity - $3 ELSE s_quantity - $3 + 91 END,
        s_ytd = s_ytd + $3, s_order_cnt = s_order_cnt + 1, s_remote_cnt = s_remote_cnt + $4
    WHERE s_w_id = $1 AND s_i_id = $2 RETURNING s_quantity, s_data, s_dist_{district:02}"""
_PAY = f"""
    UPDATE customer SET
        c_balance = c_balance - $4, c_ytd_payment = c_ytd_payment + $4, c_payment_cnt = c_payment_cnt + 1
    WHERE {_CUSTOMER}
    RETURNING c_credit, c_first, c_middle, c_last, c_street_1, c_street_2, c_city, c_state, c_zip, c_phone,
        c_since, c_credit_lim, c_discount, c_balance"""
_LOW_STOCK = """
    SELECT count(DISTINCT s_i_id) FROM order_line JOIN stock ON s_w_id = ol_w_id AND s_i_id = ol_i_id
    WHERE ol_w_id = $1 AND ol_d_id = $2 AND ol_o_id >= $3 - 20 AND ol_o_id < $3 AND s_quantity < $4"""


class Terminal:
    """Each transaction returns what its screen would show, but for times."""

    def __init__(self, address: str, scale: Scale, number: int) -> None:
        self._link = pq.PGconn.connect(address.encode())
        if self._link.status != pq.ConnStatus.OK:
            raise RuntimeError(self._link.get_error_message())
        self._scale, self._dice = scale, Dice(number)
        self._home = number % scale.warehouses + 1
        self._names: dict[str, bytes] = {}
        self._deck: list[str] = []

    def next_transaction(self) -> tuple[str, object]:
        if not self._deck:
            self._deck = [name for name, cards in MIX.items() for _ in range(cards)]
            self._dice.shuffle(self._deck)
        name = self._deck.pop()
        self._run("BEGIN")
        screen = getattr(self, name)(self._home, self._dice.choice(DISTRICTS))
        self._run("ROLLBACK" if screen is None else "COMMIT")
        return name, screen

    def close(self) -> None:
        self._link.finish()

    def new_order(self, warehouse: int, district: int) -> object:
        dice, customer = self._dice, self._customer_number()
        lines = sorted(
            (dice.skewed(8191, 1, self._scale.items), self._warehouse(remote=0.01), dice.randint(1, 10))
            for _ in range(dice.randint(5, 15))
        )
        if dice.random() < 0.01:
            lines[-1] = (self._scale.items + 1, warehouse, 1)
        screen = self._run(
            "SELECT c_discount, c_last, c_credit, w_tax FROM customer JOIN warehouse ON w_id = c_w_id "
            f"WHERE {_CUSTOMER}",
            *(warehouse, district, customer),
        )
        ((following, tax),) = self._run(
            "UPDATE district SET d_next_o_id = d_next_o_id + 1 WHERE d_w_id = $1 AND d_id = $2 "
            "RETURNING d_next_o_id, d_tax",
            *(warehouse, district),
        )
        order = (warehouse, district, int(following) - 1)
        is_local = all(supplier == warehouse for _, supplier, _ in lines)
        self._run(
            "INSERT INTO orders VALUES ($1, $2, $3, $4, now(), NULL, $5, $6)",
            *order,
            customer,
            len(lines),
            is_local,
        )
        self._run("INSERT INTO new_order VALUES ($1, $2, $3)", *order)
        take_stock = _TAKE_STOCK.format(district=district)
        for number, (item, supplier, quantity) in enumerate(lines, 1):
            found = self._run("SELECT i_price, i_name, i_data FROM item WHERE i_id = $1", item)
            if not found:
                return None
            (stock,) = self._run(take_stock, supplier, item, quantity, int(supplier != warehouse))
            self._run(
                "INSERT INTO order_line VALUES ($1, $2, $3, $4, $5, $6, NULL, $7, $8, $9)",
                *(*order, number, item, supplier, quantity, quantity * Decimal(found[0][0]), stock[2]),
            )
            screen.append(found[0] + stock)
        return order, tax, screen

    def payment(self, warehouse: int, district: int) -> object:
        amount, theirs = self._dice.amount(100, 500_000), self._warehouse(remote=0.15)
        (place,) = self._run(
            "UPDATE warehouse SET w_ytd = w_ytd + $2 WHERE w_id = $1 "
            "RETURNING w_name, w_street_1, w_street_2, w_city, w_state, w_zip",
            *(warehouse, amount),
        )
        (branch,) = self._run(
            "UPDATE district SET d_ytd = d_ytd + $3 WHERE d_w_id = $1 AND d_id = $2 "
            "RETURNING d_name, d_street_1, d_street_2, d_city, d_state, d_zip",
            *(warehouse, district, amount),
        )
        customer = self._customer(theirs, district if theirs == warehouse else self._dice.choice(DISTRICTS))
        (person,) = self._run(_PAY, *customer, amount)
        if person[0] == "BC":
            note = " ".join(map(str, (*customer, warehouse, district, amount)))
            person += self._run(
                f"UPDATE customer SET c_data = left($4 || c_data, 500) WHERE {_CUSTOMER} "
                "RETURNING left(c_data, 200)",
                *(*customer, note),
            )[0]
        self._run(
            "INSERT INTO history VALUES ($1, $2, $3, $4, $5, now(), $6, $7)",
            *(*customer, warehouse, district, amount, f"{place[0]}    {branch[0]}"),
        )
        return place, branch, person

    def order_status(self, warehouse: int, district: int) -> object:
        customer = self._customer(warehouse, district)
        person = self._run(
            f"SELECT c_balance, c_first, c_middle, c_last FROM customer WHERE {_CUSTOMER}", *customer
        )
        ((order, carrier, _),) = self._run(
            "SELECT o_id, o_carrier_id, o_entry_d FROM orders "
            "WHERE o_w_id = $1 AND o_d_id = $2 AND o_c_id = $3 ORDER BY o_id DESC LIMIT 1",
            *customer,
        )
        lines = self._run(
            "SELECT ol_i_id, ol_supply_w_id, ol_quantity, ol_amount, ol_delivery_d FROM order_line "
            f"WHERE {_LINES} ORDER BY ol_number",
            *(warehouse, district, order),
        )
        return person, order, carrier, [line[:-1] for line in lines]

    def delivery(self, warehouse: int, _: int) -> object:
        carrier, delivered = self._dice.randint(1, 10), []
        for district in DISTRICTS:
            oldest = self._run(
                "DELETE FROM new_order WHERE no_w_id = $1 AND no_d_id = $2 AND no_o_id = ("
                "SELECT no_o_id FROM new_order WHERE no_w_id = $1 AND no_d_id = $2 "
                "ORDER BY no_o_id LIMIT 1 FOR UPDATE) RETURNING no_o_id",
                *(warehouse, district),
            )
            if not oldest:
                continue
            order = (warehouse, district, oldest[0][0])
            ((customer,),) = self._run(
                "UPDATE orders SET o_carrier_id = $4 WHERE o_w_id = $1 AND o_d_id = $2 AND o_id = $3 "
                "RETURNING o_c_id",
                *(*order, carrier),
            )
            self._run(f"UPDATE order_line SET ol_delivery_d = now() WHERE {_LINES}", *order)
            ((total,),) = self._run(f"SELECT sum(ol_amount) FROM order_line WHERE {_LINES}", *order)
            self._run(
                "UPDATE customer SET c_balance = c_balance + $4, c_delivery_cnt = c_delivery_cnt + 1 "
                f"WHERE {_CUSTOMER}",
                *(warehouse, district, customer, total),
            )
            delivered.append((order, total))
        return delivered

    def stock_level(self, warehouse: int, district: int) -> object:
        key = (warehouse, district)
        ((following,),) = self._run("SELECT d_next_o_id FROM district WHERE d_w_id = $1 AND d_id = $2", *key)
        return self._run(_LOW_STOCK, *key, following, self._dice.randint(10, 20))

    def _warehouse(self, *, remote: float) -> int:
        if self._scale.warehouses == 1 or self._dice.random() >= remote:
            return self._home
        return self._dice.choice(
            [each for each in range(1, self._scale.warehouses + 1) if each != self._home]
        )

    def _customer_number(self) -> int:
        return self._dice.skewed(1023, 1, self._scale.customers)

    def _customer(self, warehouse: int, district: int) -> tuple[int, int, int]:
        """Most are found by their last name, which takes the middle one of those who have it."""
        if self._dice.random() >= 0.6:
            return warehouse, district, self._customer_number()
        namesakes = self._run(
            "SELECT c_id FROM customer WHERE c_w_id = $1 AND c_d_id = $2 AND c_last = $3 ORDER BY c_first",
            *(warehouse, district, last_name(self._dice.skewed(255, 0, self._scale.last_names - 1))),
        )
        return warehouse, district, int(namesakes[(len(namesakes) - 1) // 2][0])

    def _run(self, statement: str, *parameters: object) -> list[list[str]]:
        """NULL comes back as an empty text."""
        name = self._names.get(statement)
        if name is None:
            name = self._names[statement] = str(len(self._names)).encode()
            _require_success(self._link.prepare(name, statement.encode()))
        result = self._link.exec_prepared(name, [str(each).encode() for each in parameters])
        _require_success(result)
        columns = range(result.nfields)
        return [
            [(result.get_value(row, at) or b"").decode() for at in columns] for row in range(result.ntuples)
        ]


def _require_success(result: pq.abc.PGresult) -> None:
    if result.status not in (pq.ExecStatus.COMMAND_OK, pq.ExecStatus.TUPLES_OK):
        raise RuntimeError(result.get_error_message())
