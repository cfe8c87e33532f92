"""Every relative link and anchor leads somewhere: in the manual, and wherever else a page of it is named."""

import re

import pytest

from tests.manual.pages import BLOCK, LAB, PAGES, ROOT

LINK = re.compile(r"\]\((?!https?:)([^)\s]*)\)")
MENTION = re.compile(r"\bdocs/[\w-]+\.md(?:#[\w-]+)?")
MENTIONED_IN = ("src", "charts", "deploy", "examples", "lab", ".github")


def prose(page):
    return BLOCK.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them. A repeated heading gets a number, which nothing should rely on."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    slugs = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    return {slug for slug in slugs if slugs.count(slug) == 1}


def resolves(link, source):
    path, _, anchor = link.partition("#")
    target = source.parent / path if path else source
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", [*PAGES, LAB], ids=lambda page: str(page.relative_to(ROOT)))
def test_the_links_of_a_page(page):
    assert [link for link in LINK.findall(prose(page)) if not resolves(link, page)] == []


def test_the_pages_that_other_files_name():
    files = [file for folder in MENTIONED_IN for file in (ROOT / folder).rglob("*") if file.is_file()]
    texts = {file: file.read_text(errors="replace") for file in files if file.suffix != ".pyc"}
    mentions = [(file, link) for file, text in texts.items() for link in MENTION.findall(text)]
    assert mentions
    assert [(file, link) for file, link in mentions if not resolves(link, ROOT / "README.md")] == []


def test_the_runbook_link_of_each_alert():
    chart = ROOT / "charts/trimtab"
    [page] = re.findall(r"runbook: (\S+)#{{ lower \.alert }}", (chart / "templates/prometheusrule.yaml").read_text())
    alerts = [name for file in chart.glob("alerts/*") for name in re.findall(r"- alert: (\w+)", file.read_text())]
    assert alerts
    assert [name for name in alerts if name.lower() not in anchors(ROOT / page)] == []


def test_the_readme_leads_to_every_page():
    linked = {ROOT / link.partition("#")[0] for link in LINK.findall(prose(PAGES[0]))}
    assert set(PAGES[1:]) <= linked


@pytest.mark.parametrize("link", ["docs/none.md", "docs/try.md#none", "#none"])
def test_a_broken_link_is_found(link):
    assert not resolves(link, ROOT / "README.md")
