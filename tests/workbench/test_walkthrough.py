import pytest

from support.pages import run_page


@pytest.mark.slow
def test_the_walkthrough(tmp_path):
    assert run_page("docs/walkthrough.md", tmp_path) > 20


@pytest.mark.parametrize(
    "block",
    ["$ echo a\nb", "$ echo a; echo b\nb\na", "$ false", "$ true\nerror: no", "$ echo error: hidden"],
)
def test_a_page_that_is_wrong_fails(block, tmp_path):
    (tmp_path / "page.md").write_text(f"```console\n{block}\n```\n")
    with pytest.raises(AssertionError):
        run_page(tmp_path / "page.md", tmp_path)
