import re

import pytest

from support.cli import ROOT
from support.pages import run_page

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", ["docs/diagnose.md", "docs/anonymizing.md", "docs/nightly.md", "docs/paths.md", "docs/report.md"]
)
def test_the_commands_on_a_page_work(page, tmp_path):
    assert run_page(page, tmp_path) >= 4


@pytest.mark.slow
def test_the_commands_on_the_page_about_building_work(tmp_path):
    assert run_page("docs/building.md", tmp_path) == 3


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_the_readme_lists_the_page(page):
    assert page.name == "README.md" or f"(docs/{page.name})" in PAGES[0].read_text()
    for name, anchor in re.findall(r"\]\(([\w./-]+\.md)(?:#([\w-]+))?\)", page.read_text()):
        headings = re.findall(r"^#+ (.*)", (page.parent / name).read_text(), re.MULTILINE)
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
        ]
