import pytest

from support.pages import run_page


@pytest.mark.slow
@pytest.mark.parametrize("page", ["docs/walkthrough.md", "docs/replaying.md"])
def test_the_commands_on_the_page_work(page, tmp_path):
    assert run_page(page, tmp_path) > 15


@pytest.mark.parametrize(
    "block",
    ["$ echo a\nb", "$ echo a; echo b\nb\na", "$ false", "$ true\nerror: no", "$ echo error: hidden"],
)
def test_a_page_that_is_wrong_fails(block, tmp_path):
    (tmp_path / "page.md").write_text(f"```console\n{block}\n```\n")
    with pytest.raises(AssertionError):
        run_page(tmp_path / "page.md", tmp_path)
