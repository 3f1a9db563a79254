"""A clinic's database behind the proxy, its plain twin, and a tap on what the proxy sends to the server."""

import contextlib
import re
import socket
import socketserver
import struct
import threading
from datetime import date
from pathlib import Path

CLINIC = """
    create table doctors (
        id serial primary key,
        name enc_text(40) not null unique,
        fee enc_decimal(12,2) not null default 77701.25 check (fee > 0.5)
    );
    create table patients (
        id serial primary key,
        uid enc_uuid unique,
        name enc_text not null,
        born enc_date check (born > '1700-01-01'),
        insured enc_bool not null default true,
        floor enc_int2,
        number enc_int4,
        weight enc_float8,
        photo enc_bytea,
        ward text
    );
    create table visits (
        id serial primary key,
        patient int not null references patients on delete cascade,
        doctor int not null references doctors,
        at enc_timestamptz not null default now(),
        cost enc_decimal(12,2),
        note enc_text
    );
    create index patients_by_name on patients (lower(name)) where number > 7770001;
    create view seniors as select id, name from patients where born < '1777-06-01';
    insert into doctors (name, fee) values ('Dr zzyzx', 77702.5), ('Dr Öz zzyzx', default);
    insert into patients (uid, name, born, insured, floor, number, weight, photo, ward) values
        ('77707770-0000-4000-8000-000000000001', 'Ann O''zzyzx', '1777-01-02', true, 1, 7770001, 77701.5, 'zzyzx', 'canary'),
        ('77707770-0000-4000-8000-000000000002', 'Bo zzyzx', '1777-11-12', false, 2, 7770002, 77702.5, null, 'east');
    insert into visits (patient, doctor, at, cost, note) values
        (1, 1, '2077-07-07 07:07+02', 77703.33, 'cough zzyzx'), (2, 1, '2077-12-07 07:07Z', 77704, null);
"""

# Every secret of these tests is spelled with one of the texts, or is one of the numbers or the days.
_TEXTS = (
    b"zzyzx",
    b"zzyzx".hex().encode(),
    b"ZZYZX",
    b"77700",
    b"77701",
    b"77702",
    b"77703",
    b"77704",
    b"77707",
)
_NUMBERS = (
    *range(7770000, 7770100),
    *((date(1777, month, day) - date(2000, 1, 1)).days for month, day in ((1, 2), (3, 4), (11, 12))),
)
_SECRETS = (
    *_TEXTS,
    b"1777-",
    b"2077-",
    bytes.fromhex("77707770"),
    *(struct.pack(f"{order}i", number) for number in _NUMBERS for order in "<>"),
    *(struct.pack(f"{order}d", 77700.5 + step) for step in range(5) for order in "<>"),
    # A numeric's digits, in base 10,000.
    *(struct.pack("!hh", 7, 7700 + step) for step in range(5)),
)


def secrets_in(data):
    """Ciphertext in hex is left out first, since it has any few digits by chance."""
    data = re.sub(rb"01[0-9a-f]{60,}", b"", data)
    return [secret for secret in _SECRETS if secret in data]


def as_plain(sql):
    sql = re.sub(r"enc_text\(", "varchar(", sql).replace("enc_decimal", "numeric")
    return sql.replace("enc_", "")


@contextlib.contextmanager
def relay(listen, target: Path):
    """Passes connections on to a Unix socket. Yields its own address, and what each client has sent."""
    sent = []

    def copy(source, sink, kept):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                kept += data
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.socket(socket.AF_UNIX) as server:
                server.connect(str(target))
                sent.append(kept := bytearray())
                threading.Thread(target=copy, args=(self.request, server, kept), daemon=True).start()
                copy(server, self.request, bytearray())

    class Server(socketserver.ThreadingTCPServer):
        address_family = socket.AF_INET if isinstance(listen, tuple) else socket.AF_UNIX
        daemon_threads = True

    with Server(listen, Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.server_address, sent
        finally:
            server.shutdown()
