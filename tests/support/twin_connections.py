"""One connection through the proxy and one to a plain server, which must give the same bytes."""

import re

import psycopg
from psycopg.pq import DiagnosticField


def for_plain(sql):
    return re.sub(r"\benc_", "", sql.replace("enc_text(", "varchar("))


class Twins:
    def __init__(self, address, plain_address):
        self.proxied = psycopg.connect(address, autocommit=True)
        self.plain = psycopg.connect(plain_address, autocommit=True)
        self.errors = ""
        """All that the proxy has said of failures."""

    def run(self, sql):
        self.proxied.execute(sql.replace("enc_numeric", "enc_decimal"))
        self.plain.execute(for_plain(sql))

    def ask(
        self, sql, *values, types=None, sent_in_binary=False, binary=False, may_fail=False, same_types=True
    ):
        """Returns the rows, as bytes."""
        answers = []
        for connection, text in ((self.plain, for_plain(sql)), (self.proxied, sql)):
            formats = [int(sent_in_binary)] * len(values)
            result = connection.pgconn.exec_params(text.encode(), values, types, formats, int(binary))
            columns = range(result.nfields)
            rows = [tuple(result.get_value(row, at) for at in columns) for row in range(result.ntuples)]
            described = [(result.ftype(at), result.fsize(at)) for at in columns if same_types]
            answers.append((result.error_field(DiagnosticField.SQLSTATE), described, rows))
        self.errors += result.error_message.decode(errors="replace")
        assert answers[1] == answers[0], (sql, values, result.error_message)
        assert may_fail or not result.error_message, result.error_message
        return rows

    def close(self):
        self.proxied.close()
        self.plain.close()
