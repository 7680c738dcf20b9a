"""Writes a user's code into a checkpoint, so that it loads as remote code where this package is not installed.

The `save_pretrained` of the models and the processor calls this, after transformers has saved all else in the scratch
folder of `sparing_user_files`.
"""

import ast
import json
import shutil
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from transformers.dynamic_module_utils import get_relative_import_files

from absc.utils.files import filling, read_json, write_durably
from absc.utils.user_code import FOOTER_START, UserCode, file_stem, gather_all, shipped_modules
from absc_preprocessing.errors_absc import InputError
from modeling_textgt import TextGtForSequenceClassification, TextGtModel
from modeling_textgt.configuration_textgt import CONVOLUTION_MODULE, PAPER_CONVOLUTIONS

FOOTER = f'''{FOOTER_START}, which rewrote the imports above for the checkpoint. transformers takes the lines
# in the string for the files to fetch, and `datasets.map` can hash only a module that is bound on its package.
INDIRECT_IMPORTS = """
{{imports}}"""
setattr(__import__("sys").modules[__package__], __name__.rpartition(".")[2], __import__("sys").modules[__name__])
'''
RAW_FOOTER = f"{FOOTER_START}, which could not rewrite the imports above for the checkpoint.\n"
CONVOLUTION_SOURCE = '''"""Registers the convolution. A later save copies this file, as it has the model's classes."""

from .{convolution_module} import {convolution}
from .graph_textgt import register_convolution
{imports}
register_convolution({name!r}, {convolution})
{classes}'''


def write_code(code: UserCode, folder: Path) -> None:
    """Write the user's files, and all of ours that they need."""
    for stem in code.ours:
        spec = find_spec(shipped_modules()[stem])
        assert spec is not None and spec.origin is not None
        for path in map(Path, {spec.origin, *get_relative_import_files(spec.origin)}):
            shutil.copyfile(path, folder / path.name)

    def write(stem: str, imports: Iterable[str]) -> None:
        footer = FOOTER.format(imports="".join(f"import .{name}\n" for name in sorted(set(imports))))
        write_durably(folder / f"{stem}.py", code.sources[stem] + footer)

    for stem, source in code.sources.items():  # first with the direct imports, as transformers misses one after a `;`
        nodes = ast.walk(ast.parse(source))
        write(stem, (str(node.module) for node in nodes if isinstance(node, ast.ImportFrom) and node.level))
    for stem in code.sources:
        write(stem, [Path(file).stem for file in get_relative_import_files(folder / f"{stem}.py")])


def convolution_source(name: str, convolution: type, models: Iterable[type]) -> str:
    """Return a module that registers a convolution, and has a subclass of each model under the model's own name."""
    return CONVOLUTION_SOURCE.format(
        name=name,
        convolution=convolution.__name__,
        convolution_module=file_stem(convolution.__module__),
        imports="".join(f"from .{file_stem(model.__module__)} import {model.__name__}\n" for model in models),
        classes="".join(f"\n\nclass {model.__name__}({model.__name__}):\n    pass\n" for model in models),
    )


def write_model_code(model: Any, folder: Path) -> dict[str, str]:
    """Write the code of a model's own classes, and return the entries of `auto_map` that must name it."""
    user_classes = model.list_user_classes()
    code = gather_all(user_classes)
    models = [type(model)] if type(model) in user_classes else []
    if getattr(model.config, "conv", "gin") in PAPER_CONVOLUTIONS:
        write_code(code, folder)
        return {own._auto_class: f"{file_stem(own.__module__)}.{own.__name__}" for own in models}
    models = models or [TextGtModel, TextGtForSequenceClassification]
    source = convolution_source(model.config.conv, model.base_model.convolution_class, models)
    code.sources[CONVOLUTION_MODULE] = source
    code.ours.add("modeling_textgt")
    write_code(code, folder)
    return {own._auto_class: f"{CONVOLUTION_MODULE}.{own.__name__}" for own in models}


def is_copy(path: Path) -> bool:
    """Return whether a source file is a checkpoint's copy of a user's file, and not one that the user wrote."""
    return FOOTER_START.strip().encode() in path.read_bytes()


@contextmanager
def sparing_user_files(folder: Path) -> Iterator[Path]:
    """Give a scratch folder as `filling` does, but let no copy of a user's code replace a file that the user wrote."""
    spared = []
    with filling(folder) as scratch:
        yield scratch
        for copy in sorted(scratch.glob("*.py")):
            if (present := folder / copy.name).is_file() and is_copy(copy) and not is_copy(present):
                copy.unlink()
                spared.append(copy.name)
    if spared:
        warnings.warn(
            f"The checkpoint is saved, but will not load as remote code. Its copy of the code would replace your "
            f"{' and '.join(spared)} in {folder}. Save it in another folder.",
            stacklevel=1,
        )


@contextmanager
def warning_instead(folder: Path) -> Iterator[None]:
    """Keep a save from failing for its code, as the weights are worth more. `absc train` refuses such code earlier."""
    try:
        yield
    except InputError as error:
        for path in folder.glob("*.py"):  # mark what transformers has copied, so that a later save may replace it
            if path.stem not in shipped_modules() and not is_copy(path):
                write_durably(path, path.read_bytes() + RAW_FOOTER.encode())
        warnings.warn(f"The checkpoint is saved, but will not load as remote code. {error}", stacklevel=1)


def ship_model(model: Any, folder: Path, config_file: str = "config.json") -> None:
    """Add the code of a model's subclass, config or convolution to a saved model, and name it in the config."""
    if not (config := read_json(folder / config_file)):  # as in the folder of a peft adapter
        return
    with warning_instead(folder):
        config["auto_map"] |= write_model_code(model, folder)
        write_durably(folder / config_file, json.dumps(config, indent=2, sort_keys=True) + "\n")


def ship_processor(processor: Any, folder: Path) -> None:
    """Add the code of a processor's subclass to a saved processor."""
    with warning_instead(folder):
        write_code(gather_all([type(processor)]), folder)
