import pytest

from support.cli import opreplay
from support.pages import run_page

pytestmark = pytest.mark.slow


def test_the_client_page(tmp_path):
    try:
        run_page("docs/client.md", tmp_path)
    finally:
        opreplay("db", "stop", tmp_path / "db", status=None)


def test_the_operators_page(tmp_path):
    run_page("docs/operators.md", tmp_path)


def test_the_functions_page(tmp_path):
    try:
        run_page("docs/functions.md", tmp_path)
    finally:
        opreplay("db", "stop", tmp_path / "db", status=None)
