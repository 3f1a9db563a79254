"""`opreplay proxy`."""

import contextlib
import functools
import signal
from pathlib import Path

import click

from opreplay.commands._cluster_options import PATH, folder_argument, key_option
from opreplay.commands._grants import server_option
from opreplay_database.cluster import Cluster
from opreplay_database.proxy import door
from opreplay_database.proxy.endpoint import Tls, listening
from opreplay_database.proxy.listener import STOP_SIGNALS, Listener
from opreplay_database.proxy.upstream import Upstream
from opreplay_enclave.keys import Key
from opreplay_rules.files import load_rules
from opreplay_runtime.confinement import forbid_core_dumps


@click.command()
@folder_argument
@key_option
@click.option(
    "--listen", metavar="ADDRESS", help="HOST:PORT, or a folder for a private socket.  [default: DIR/proxy]"
)
@click.option("--tls-cert", type=PATH, metavar="FILE", help="Needed anywhere but on loopback.")
@click.option("--tls-key", type=PATH, metavar="FILE", help="The certificate's private key.")
@server_option
@click.option(
    "--rules", metavar="FILE", help="How a role sees a column that it has no grant of.  [default: NULL]"
)
@click.option("--max-connections", type=click.IntRange(1), default=100, show_default=True, metavar="N")
@click.option(
    "--login-timeout", type=click.IntRange(1, 600), default=30, show_default=True, metavar="SECONDS"
)
def command(
    folder: Path,
    key: Path,
    listen: str | None,
    tls_cert: Path | None,
    tls_key: Path | None,
    server: str,
    rules: str | None,
    max_connections: int,
    login_timeout: int,
) -> None:
    """Let ordinary drivers use encrypted columns. The first line printed is the address for them.

    On a private socket, only this user gets in. TCP needs a role's password: see `opreplay db password`.
    """
    if bool(tls_cert) != bool(tls_key):
        raise click.UsageError("--tls-cert and --tls-key go together")
    forbid_core_dumps()
    tls = Tls.load(tls_cert, tls_key) if tls_cert and tls_key else None
    for number in STOP_SIGNALS:
        # Under nohup, a hangup stays ignored.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    with (
        contextlib.suppress(KeyboardInterrupt),
        listening(listen, Cluster.open(folder).folder, tls) as endpoint,
    ):
        upstream = Upstream(folder, Key.load(key), server)
        serve = functools.partial(door.serve, endpoint, upstream, load_rules(rules), login_timeout)
        click.echo(endpoint.url(upstream.route.owner, upstream.route.database))
        Listener(endpoint.socket, serve, max_connections).run()
