"""Finds the code of its author's own that a checkpoint names, and runs that only when the user asks for it.

Only the author's files are run. Their imports of our modules are answered by the installed package.
"""

import hashlib
import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from transformers import dynamic_module_utils
from transformers.utils import CONFIG_NAME, PROCESSOR_NAME

from absc.models.families import find_family
from absc.models.records import MODEL_CONFIG
from absc.utils.sources import holds
from absc.utils.user_code import file_stem, shipped_modules
from absc_preprocessing.errors_absc import InputError, excerpt
from absc_preprocessing.processing_absc import file_fetcher, hub_options
from modeling_textgt.configuration_textgt import CONVOLUTION_MODULE, PAPER_CONVOLUTIONS
from modeling_textgt.graph_textgt import CONVOLUTIONS

PIPELINE = "pipeline_absc.AbscPipeline"
PACKAGE_PREFIX = "absc_checkpoint_"  # of the packages under which checkpoints' files are imported


class UserClasses(NamedTuple):
    """Holds the classes that take the place of the package's own, or None for each that does not."""

    model: Any = None
    processor: Any = None


def names_our_pipeline(config: Mapping[str, Any]) -> bool:
    """Return whether a config.json's content is that of a model which our pipeline runs, whoever wrote its class."""
    return any(task.get("impl") == PIPELINE for task in (config.get("custom_pipelines") or {}).values())


def find_user_class(config: Mapping[str, Any], auto_class: str, saved_by: str | None) -> str | None:
    """Return a config's entry in `auto_map` as `module.Class`, if that class saved it and its file is not ours."""
    target = str((config.get("auto_map") or {}).get(auto_class, ""))
    module, _, name = target.rpartition(".")
    return target if name == saved_by and module not in shipped_modules() else None


def find_user_model(config: Mapping[str, Any]) -> str | None:
    """Return the class of its author's own that a config.json's content names as its classifier."""
    if (family := find_family(config)) is None and not names_our_pipeline(config):
        return None
    [saved_by, *_] = config.get("architectures") or [None]
    target = find_user_class(config, "AutoModelForSequenceClassification", saved_by)
    is_in_table = family is not None and target == f"{file_stem(family.model_class.__module__)}.{saved_by}"
    return None if is_in_table else target


def list_user_classes(source: str, options: Mapping[str, Any]) -> UserClasses:
    """Return the names of a checkpoint's own classes, each as `module.Class`. Nothing of theirs is run."""
    fetch = file_fetcher(source, options)

    def read(name: str) -> Any:
        try:
            return json.loads(fetch(name).read_bytes()) if holds(fetch, name) else {}
        except ValueError:  # whoever loads that file says that it is damaged
            return {}

    processor = read(PROCESSOR_NAME)
    is_ours = "layout" in processor
    return UserClasses(
        find_user_model(read(CONFIG_NAME) or read(MODEL_CONFIG)),
        find_user_class(processor, "AutoProcessor", processor.get("processor_class")) if is_ours else None,
    )


def describe_files(names: UserClasses) -> str:
    return " and ".join(dict.fromkeys(excerpt(f"{name.rpartition('.')[0]}.py") for name in names if name))


def import_class(source: str, target: str, options: Mapping[str, Any]) -> Any:
    """Run one of a checkpoint's files, from the copy that transformers keeps of remote code, and return its class."""
    if not re.fullmatch(r"\w+\.\w+", target):
        raise InputError(f"{source} names the class {excerpt(target)}, which is in none of its own files.")
    module, name = target.split(".")
    hub = hub_options(options)
    file = Path(hub.pop("subfolder", ""), f"{module}.py").as_posix()
    copied = dynamic_module_utils.get_cached_module_file(source, file, **hub)
    folder = Path(dynamic_module_utils.HF_MODULES_CACHE, copied).parent  # which is named after its files' content
    package = f"{PACKAGE_PREFIX}{hashlib.sha256(bytes(folder)).hexdigest()[:16]}"
    sys.modules.setdefault(package, ModuleType(package)).__path__ = [str(folder)]
    for stem, installed in shipped_modules().items():
        sys.modules[f"{package}.{stem}"] = import_module(installed)
    sys.modules.pop(f"{package}.{CONVOLUTION_MODULE}", None)  # so that it registers its convolution again
    found = getattr(import_module(f"{package}.{module}"), name)
    return found.__base__ if module == CONVOLUTION_MODULE else found


def read_checkpoint_code(classes: Iterable[type]) -> list[bytes]:
    """Return the content of the author's own files that these classes run, for those that came from a checkpoint."""
    modules = {own.__module__ for own in classes if own.__module__.startswith(PACKAGE_PREFIX)}
    files = [str(sys.modules[module].__file__) for module in modules]
    files += [imported for file in files for imported in dynamic_module_utils.get_relative_import_files(file)]
    paths = {path.stem: path for path in map(Path, files)}
    return [paths[stem].read_bytes() for stem in sorted(paths.keys() - shipped_modules().keys())]


@contextmanager
def running_checkpoint_code(source: str, options: Mapping[str, Any], is_trusted: bool) -> Iterator[UserClasses]:
    """Yield a checkpoint's own classes. Its convolution is registered only meanwhile, and hides one of the caller's."""
    names = list_user_classes(source, options)
    if not any(names):
        yield names
        return
    if not is_trusted:
        raise InputError(
            f"{source} has code of its author's own, in {describe_files(names)}, which would run on this machine. "
            "Read it and the files that it imports. If you trust them, add --trust_remote_code."
        )
    registered = dict(CONVOLUTIONS)
    for name in registered.keys() - PAPER_CONVOLUTIONS:
        del CONVOLUTIONS[name]
    try:
        try:
            classes = UserClasses(*(name and import_class(source, name, options) for name in names))
        except ImportError as error:
            raise InputError(
                f"The code of {source} could not be imported: {error} Install what it needs. If it was written for "
                "another release of syntax-absc, transformers.pipeline runs it with that release's code."
            ) from error
        yield classes
    finally:
        CONVOLUTIONS.clear()
        CONVOLUTIONS.update(registered)
