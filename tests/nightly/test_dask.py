"""On a real Dask cluster of two workers on the loopback address, with TLS."""

import contextlib
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from opreplay_runtime.errors import BadInput
from opreplay_solver import remote
from opreplay_solver.remote import Scheduler
from support.cli import OPREPLAY

DASK = Path(sys.executable).with_name("dask")


@pytest.fixture
def cluster(tmp_path):
    cert, key, address_file = tmp_path / "cert.pem", tmp_path / "key.pem", tmp_path / "scheduler.json"
    signing = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    subprocess.run([*signing.split(), "-out", cert, "-keyout", key], check=True, capture_output=True)
    common = ["--tls-ca-file", cert, "--tls-cert", cert, "--tls-key", key, "--scheduler-file", address_file]
    common += ["--protocol=tls", "--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    worker = [DASK, "worker", *common, "--no-nanny", "--nthreads=1", "--local-directory", tmp_path / "dask"]
    with contextlib.ExitStack() as stack:
        processes = []
        for command in ([DASK, "scheduler", *common, "--port", "0"], worker, worker):
            processes.append(
                stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=tmp_path))
            )
            stack.callback(processes[-1].kill)
        from distributed import Client, Security

        security = Security(tls_ca_file=str(cert), tls_client_cert=str(cert), tls_client_key=str(key))
        with Client(scheduler_file=str(address_file), security=security, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        yield address, processes[1:]


@pytest.mark.slow
def test_a_killed_worker_changes_no_byte(tmp_path, make_site, matching_pack, busy_logs, cluster):
    (logs, expected), (address, workers), site = busy_logs, cluster, make_site(tmp_path, matching_pack)
    shutil.copytree(logs, tmp_path / "logs", dirs_exist_ok=True)
    site.configure('[dask]\ntls_ca_file = "cert.pem"\ntls_cert = "cert.pem"\ntls_key = "key.pem"')
    with subprocess.Popen(
        [OPREPLAY, "nightly", site.config, "--scheduler", address], stderr=subprocess.PIPE, text=True
    ) as nightly:
        while not (busy := [worker for worker in workers if psutil.Process(worker.pid).children()]):
            assert nightly.poll() is None, nightly.stderr.read()
            time.sleep(0.005)
        busy[0].kill()
        said = nightly.communicate()[1]
    assert nightly.returncode == 0, said
    assert site.bundles() == expected


@pytest.mark.parametrize(
    ("address", "cause"),
    [("tcp://solvers.invalid:8786", "unencrypted"), ("tls://127.0.0.1:8786", "needs certificates")],
)
def test_footprints_leave_the_machine_only_by_tls(address, cause):
    with pytest.raises(BadInput, match=cause):
        Scheduler(address)


def where_it_ran(*_):
    from distributed import get_worker

    return get_worker().address


@pytest.fixture
def small_cluster(monkeypatch):
    """In this process, with no TLS. Here 127.0.0.2 stands for another machine."""
    from distributed import Client, Worker
    from distributed import Scheduler as DaskScheduler
    from distributed.utils import LoopRunner

    monkeypatch.setattr(remote, "_is_loopback", lambda host: host == "127.0.0.1")
    monkeypatch.setattr(remote, "solve_batch", where_it_ran)
    monkeypatch.setattr(remote.Shipment, "of", lambda _: remote.Shipment("name", b"", (), 0, False, False, 1))
    runner = LoopRunner()
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with contextlib.ExitStack() as stack:
        runner.start()
        stack.callback(runner.stop)

        def started(kind, *arguments, **options):
            async def start():
                return await kind(*arguments, **quiet, **options)

            server = runner.run_sync(start)
            stack.callback(runner.run_sync, server.close)
            return server

        scheduler = started(DaskScheduler, host=["127.0.0.1", "127.0.0.2"], port=[0, 0], protocol=["tcp"] * 2)
        addresses = {each.get_host_port()[0]: each.contact_address for each in scheduler.listeners}
        yield SimpleNamespace(
            client=stack.enter_context(Client(addresses["127.0.0.1"], set_as_default=False)),
            add=lambda host="127.0.0.1", by="127.0.0.1": started(
                Worker, addresses[by], host=host, nthreads=1
            ),
            remove=lambda worker: runner.run_sync(worker.close),
        )


@pytest.mark.parametrize(("route", "whose"), [("host", "a worker"), ("by", "reaches the scheduler")])
def test_every_address_on_the_way_to_a_worker_is_checked(small_cluster, route, whose):
    small_cluster.add()
    small_cluster.add(**{route: "127.0.0.2"})
    with pytest.raises(BadInput, match=rf"unencrypted to tcp://127\.0\.0\.2:.* {whose}"):
        remote.DaskPool(small_cluster.client, None)


def test_a_worker_that_joins_after_the_check_gets_no_task(small_cluster, monkeypatch):
    near = small_cluster.add()
    pool = remote.DaskPool(small_cluster.client, None)
    small_cluster.add(host="127.0.0.2")
    with monkeypatch.context() as unnoticed:
        unnoticed.setattr(small_cluster.client, "nthreads", lambda: {near.address: 1})
        assert set(pool.solve([b""] * 20)) == {near.address}
    with pytest.raises(BadInput, match="unencrypted"):
        pool.solve([b""])


def test_new_workers_take_over_when_all_the_checked_ones_are_lost(small_cluster, monkeypatch):
    workers = [small_cluster.add()]
    pool = remote.DaskPool(small_cluster.client, None)
    submit = small_cluster.client.submit

    def submit_too_late(*arguments, **options):
        if len(workers) == 1:
            small_cluster.remove(workers[0])
            workers.append(small_cluster.add())
        return submit(*arguments, **options)

    monkeypatch.setattr(small_cluster.client, "submit", submit_too_late)
    assert pool.solve([b""] * 3) == [workers[1].address] * 3
