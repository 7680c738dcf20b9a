"""The rules of docs/development.md for the folders of absc/."""

import ast

import pytest
from helpers import ROOT

LEVELS = [
    ["utils"],
    ["data"],
    ["models"],
    ["hub", "evaluation", "prediction", "explanation"],
    ["training", "export", "reporting", "server"],
    ["studies", "distillation", "themes"],
    ["analysis"],
    ["cli"],
]
LEVEL = {folder: level for level, folders in enumerate(LEVELS) for folder in folders}


def imported_by(folder):
    """The full name of everything that a folder's modules import, also inside functions."""
    for path in (ROOT / "absc" / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{path} has a relative import"
                yield from (f"{node.module}.{alias.name}" for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)


def test_every_module_is_in_a_folder_with_a_level():
    assert [path.name for path in ROOT.glob("absc/*.py")] == ["__init__.py"]
    assert {path.parent.name for path in ROOT.glob("absc/*/*.py")} == LEVEL.keys()


@pytest.mark.parametrize("folder", LEVEL)
def test_imports_point_down(folder):
    used = {name.split(".")[1] for name in imported_by(folder) if name.startswith("absc.")} - {folder, "__version__"}
    assert used <= {other for other in LEVEL if LEVEL[other] < LEVEL[folder]}


def test_only_the_command_line_knows_argparse():
    assert [folder for folder in LEVEL if any(name.startswith("argparse") for name in imported_by(folder))] == ["cli"]


def test_preprocessing_holds_exactly_what_ships_in_a_checkpoint(trained):
    here = {path.name for path in (ROOT / "preprocessing").rglob("*.py")} - {"__init__.py"}
    shipped = {path.name for path in trained("sir").glob("*.py") if not path.name.endswith("_sir_absc.py")}
    assert here == shipped
