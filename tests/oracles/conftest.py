import textwrap

import pytest


@pytest.fixture
def oracle_file(tmp_path):
    """Saves Python source, and returns its path."""

    def save(source, name="oracle.py"):
        (tmp_path / name).write_text(textwrap.dedent(source).lstrip("\n"))
        return tmp_path / name

    return save
