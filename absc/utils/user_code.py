"""Imports a user's classes by name, and prepares their source files for a checkpoint.

A checkpoint's files lie side by side, and import each other as `from .sibling import name`. A user's file imports from
our packages and from its own by their full names, so a copy of it is made with those imports rewritten.
"""

import ast
import hashlib
import inspect
import json
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module, invalidate_caches
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from absc_preprocessing.errors_absc import InputError, excerpt, located

SHIPPED_PACKAGES = ("absc_preprocessing", "modeling_sir_absc", "modeling_textgt")
OUR_PACKAGES = ("absc", *SHIPPED_PACKAGES)
# Whoever loads a checkpoint has these, so they are libraries even where they are installed from a clone.
LIBRARIES = ("huggingface_hub", "numpy", "regex", "spacy", "torch", "transformers")
MODULE_NAME = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)*")
FOOTER_START = "\n\n# Added by syntax-absc"  # to each copy in a checkpoint


def module_name(text: str) -> str:
    """Check the name of a module, without importing it."""
    if not MODULE_NAME.fullmatch(text) or text.endswith(".py"):
        raise InputError(f"{excerpt(text)} is no module's name. Write it as in an import: my_code for ./my_code.py")
    return text


def refuse_class(value: object) -> None:
    """Refuse a class where its name is needed, and say what to write."""
    if isinstance(value, type):
        raise InputError(f"it takes the name of a class. Write '{value.__module__}:{value.__name__}'")


def class_path(text: str) -> str:
    """Check a name of the form `package.module:Class`, without importing it."""
    module, _, name = text.partition(":")
    if not (name.isidentifier() and MODULE_NAME.fullmatch(module)) or module.endswith(".py"):
        raise InputError(f"{excerpt(text)} names no class. Write MODULE:CLASS, as in my_code:MyClass for ./my_code.py")
    return text


def import_user_module(name: str) -> ModuleType:
    """Import a module that is installed or lies in the current folder, which a console script does not search."""
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.append(folder)
    invalidate_caches()
    try:
        module = import_module(module_name(name))
    except ModuleNotFoundError as error:
        if f"{name}.".startswith(f"{error.name}."):
            raise InputError(
                f"There is no module {name!r}. Run the command in the folder that has its file, or add that folder to "
                "PYTHONPATH."
            ) from None
        raise InputError(f"{name} imports {error.name}, which is not installed. Install it.") from None
    local = Path(*name.split(".")).with_suffix(".py")
    if local.is_file() and not (getattr(module, "__file__", None) and local.samefile(str(module.__file__))):
        raise InputError(f"{local} is hidden by another module of that name, {module!r}. Rename your file.")
    return module


def import_user_class(path: str) -> type:
    """Import the class that `package.module:Class` names."""
    module, _, name = class_path(path).partition(":")
    if not isinstance(found := getattr(import_user_module(module), name, None), type):
        raise InputError(f"The module {module} has no class {name}. Check its spelling.")
    return found


def top_package(name: str) -> str:
    return name.partition(".")[0]


def file_stem(module: str) -> str:
    """Return the name that a module has in a checkpoint."""
    return module.rpartition(".")[2]


@cache
def shipped_modules() -> dict[str, str]:
    """Return the full name of each of our modules that checkpoints hold, under its name there."""
    folders = {package: Path(str(spec.origin)).parent for package in SHIPPED_PACKAGES if (spec := find_spec(package))}
    return {path.stem: f"{name}.{path.stem}" for name, folder in folders.items() for path in folder.glob("[!_]*.py")}


def is_library(name: str, importer: str) -> bool:
    """Return whether a module is one that the user of a checkpoint installs, and so is not copied into it."""
    top = top_package(name)
    if top in (*OUR_PACKAGES, top_package(importer)):
        return False
    if top in LIBRARIES or top in sys.stdlib_module_names or (spec := find_spec(top)) is None:
        return True
    place = Path(spec.origin or next(iter(spec.submodule_search_locations or ()), ""))
    return not {"site-packages", "dist-packages"}.isdisjoint(place.parts)


def find_home(module: ModuleType, name: str) -> ModuleType:
    """Return the single file from which a checkpoint can import a name that `module` offers."""
    home: ModuleType | None = module
    if hasattr(module, "__path__") or top_package(module.__name__) == "absc":  # no checkpoint has such a module
        value = getattr(module, name, None)
        home = sys.modules.get(getattr(value, "__module__", ""))
        home = home if value is not None and getattr(home, name, None) is value else None
    if top_package((home or module).__name__) == "absc":
        raise InputError(
            f"{name} is part of absc, which a checkpoint must load without. Move the code that needs it to another "
            "file, which this one does not import."
        )
    if home is None or hasattr(home, "__path__") or is_library(home.__name__, module.__name__):
        raise InputError(
            f"a checkpoint holds no packages, and {name} is defined in no module of {module.__name__}. Import it from "
            "the file that defines it, as in `from package.module import name`."
        )
    return home


def list_homes(statement: ast.Import | ast.ImportFrom, module: ModuleType) -> Iterator[tuple[ast.alias, ModuleType]]:
    """Yield each name that a statement imports from the user's code or ours, with its file."""
    if isinstance(statement, ast.Import):
        for alias in statement.names:
            if not is_library(alias.name, module.__name__):
                raise InputError(
                    f"`import {alias.name}` would fail in a checkpoint. Write `from {alias.name} import NAME` for each "
                    "name that you use."
                )
        return
    name = "." * statement.level + (statement.module or "")
    if not statement.level and is_library(name, module.__name__):
        return
    try:
        source = import_module(name, module.__package__)
    except (ImportError, TypeError):
        raise InputError(f"{name} cannot be imported. Correct the line, or remove it.") from None
    if statement.level and (name.count(".") > 1 or hasattr(source, "__path__")):
        raise InputError(
            "a relative import must have the form `from .sibling import name`. Write the full name of the file that "
            "defines it, as in `from package.module import name`."
        )
    yield from ((alias, find_home(source, alias.name)) for alias in statement.names)


def flatten_imports(module: ModuleType) -> tuple[str, list[ModuleType]]:
    """Return a module's source as a checkpoint holds it, and the modules of the user's and ours that it imports."""
    path = getattr(module, "__file__", None)
    if module.__name__ == "__main__" or path is None or Path(path).name == "__init__.py":
        raise InputError(
            f"A checkpoint cannot hold the code of {module.__name__}, which is a script, a notebook or an __init__.py. "
            "Move the class to a file of its own, such as my_model.py, and import it from there."
        )
    try:
        source = inspect.getsource(module).partition(FOOTER_START)[0].rstrip() + "\n"
    except OSError:
        raise InputError(f"{path} cannot be read, so no checkpoint can hold it. Restore the file.") from None
    nodes = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Import | ast.ImportFrom | ast.Name)]
    lines, imported = source.encode().splitlines(keepends=True), []  # the nodes' columns count bytes
    for node in sorted(nodes, key=lambda node: (node.lineno, node.col_offset), reverse=True):
        with located(f"{path}, line {node.lineno}"):
            if isinstance(node, ast.Name):
                if node.id == "__file__":
                    raise InputError("a checkpoint holds no files beside the code. Put their content in the code.")
            elif homes := list(list_homes(node, module)):
                imported += [home for _, home in homes]
                statements = [f"from .{file_stem(home.__name__)} import {ast.unparse(name)}" for name, home in homes]
                first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
                before, after = lines[first][: node.col_offset], lines[last][node.end_col_offset :]
                separator = b"; " if before.strip() else b"\n" + before
                lines[first : last + 1] = [before + separator.join(map(str.encode, statements)) + after]
    return b"".join(lines).decode(), imported


class UserCode(NamedTuple):
    """Holds the files that a user's class needs in a checkpoint.

    Attributes:
        sources: The text of each of the user's files, under its name without `.py`.
        ours: The names of our own modules that those import.
        originals: Where the user's files lie.
    """

    sources: dict[str, str]
    ours: set[str]
    originals: set[Path]


@cache
def gather_code(user_class: type) -> UserCode:
    """Return the code of a class, or refuse what no checkpoint can hold.

    The first answer is kept, so that an edit during a run does not reach the checkpoints of the code that is running.
    """
    if user_class.__qualname__ != user_class.__name__:
        raise InputError(
            f"{user_class.__qualname__} is defined inside a function or a class, so no checkpoint can name it. Define "
            "it at the top level of its file."
        )
    ours = (base for base in user_class.__mro__[1:] if top_package(base.__module__) in SHIPPED_PACKAGES)
    if user_class.__name__ in (base.__name__ for base in ours):
        raise InputError(f"{user_class.__name__} has its parent's name, and would load as that. Rename your class.")
    code, names, waiting = UserCode({}, set(), set()), dict(shipped_modules()), [sys.modules[user_class.__module__]]
    while waiting:
        module = waiting.pop()
        stem = file_stem(module.__name__)
        if names.setdefault(stem, module.__name__) != module.__name__:
            raise InputError(f"{module.__name__} and {names[stem]} would be one file in a checkpoint. Rename yours.")
        if stem in shipped_modules():
            code.ours.add(stem)
        elif stem not in code.sources:
            code.sources[stem], imported = flatten_imports(module)
            code.originals.add(Path(str(module.__file__)).resolve())
            waiting += imported
    return code


def gather_all(classes: Iterable[type]) -> UserCode:
    """Return the code of several classes that go into one checkpoint."""
    merged = UserCode({}, set(), set())
    for code in map(gather_code, classes):
        for stem, source in code.sources.items():
            if merged.sources.setdefault(stem, source) != source:
                raise InputError(f"Two different files named {stem}.py would be one in a checkpoint. Rename one.")
        merged.ours.update(code.ours)
        merged.originals.update(code.originals)
    return merged


def check_destination(code: UserCode, folder: Path) -> None:
    """Refuse a checkpoint's folder in which the rewritten copies would replace the user's own files."""
    if inside := [path for path in code.originals if path.parent == folder.resolve()]:
        raise InputError(f"A checkpoint in {folder} would replace your {min(inside).name}. Choose another folder.")


def digest_code(classes: Iterable[type]) -> str | None:
    """Return a digest that changes with every file of the user's that these classes need, or None if there is none."""
    sources = gather_all(classes).sources
    return hashlib.sha256(json.dumps(sources, sort_keys=True).encode()).hexdigest() if sources else None
