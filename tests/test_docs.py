import re
import runpy

import pytest
from helpers import ROOT

from absc.building import SETTINGS
from absc.flags import build_parser

PAGES = runpy.run_path(str(ROOT / "benchmarks" / "tables.py"))["current_pages"]()
DOCS = "".join(PAGES.values())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_tables_match_the_results_and_links_lead_somewhere(page):
    assert page.read_text(encoding="utf-8") == PAGES[page], "run python -m benchmarks.tables"
    for target in re.findall(r"\]\((?!https:)([^)#]+)", PAGES[page]):
        assert (page.parent / target).exists()


def test_every_flag_and_setting_is_documented():
    commands = build_parser()._subparsers._group_actions[0].choices.values()
    flags = {flag for command in commands for flag in re.findall(r"--\w+", command.format_usage())}
    settings = {f"`{name}`" for names in SETTINGS.values() for name in names}
    assert sorted(name for name in flags | settings if name not in DOCS) == []
