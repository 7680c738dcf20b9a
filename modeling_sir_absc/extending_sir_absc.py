"""What a user's subclass of a model needs: a `forward` that Trainer can read, and a save that holds its code.

Each model package has its own copy of this file, because packages that ship in a checkpoint cannot import each other.
"""

import inspect
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from transformers import PreTrainedModel

IS_INSTALLED = not __name__.startswith("transformers_modules.")  # as against loaded from a checkpoint
# FSDP makes a subclass in torch, and an Auto class may have read the config as remote code.
NOT_THE_USERS = ("torch.", "transformers_modules.", f"{__package__}.")


def name_inherited_arguments(forward: Any, inherited: Any) -> None:
    """Add the parent's arguments to the signature of a `forward` that passes them on as `**kwargs`.

    Trainer drops every column that the signature does not name, and finds the labels by it.
    """
    signature = inspect.signature(forward)
    *named, last = signature.parameters.values()
    added = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for name, parameter in inspect.signature(inherited).parameters.items()
        if name not in signature.parameters and parameter.default is not parameter.empty
    ]
    if added and last.kind is last.VAR_KEYWORD:
        forward.__signature__ = signature.replace(parameters=[*named, *added, last])


def bind_module(name: str) -> None:
    """Make a module an attribute of its package, as an import does. transformers leaves that out for remote code.

    `datasets.map` could otherwise not find the model's class by name, and would fail to hash a function that uses it.
    """
    package, _, own_name = name.rpartition(".")
    if package.startswith("transformers_modules."):
        setattr(import_module(package), own_name, sys.modules[name])


class ExtensibleModel(PreTrainedModel):
    """Lets a subclass train and save as the package's own models do, and makes a new repo on the Hub private."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        bind_module(cls.__module__)
        if "forward" in vars(cls):
            name_inherited_arguments(cls.forward, super(cls, cls).forward)

    def list_user_classes(self) -> list[type]:
        """Return the classes of this model and its config, as far as a user wrote them."""
        return [type(part) for part in (self, self.config) if not type(part).__module__.startswith(NOT_THE_USERS)]

    def push_to_hub(self, *args: Any, private: bool | None = True, **kwargs: Any) -> Any:
        """Upload as transformers does, but a new repo is private unless `private` is False."""
        return super().push_to_hub(*args, private=private, **kwargs)

    def save_pretrained(
        self, save_directory: str | os.PathLike[str], *args: Any, private: bool | None = True, **kwargs: Any
    ) -> None:
        """Save as transformers does, with the files of a user's classes and all that those import.

        With `push_to_hub=True`, a new repo is private unless `private` is False.
        """
        if not (IS_INSTALLED and self._auto_class and self.list_user_classes()):
            super().save_pretrained(save_directory, *args, private=private, **kwargs)
            return
        pushes = kwargs.pop("push_to_hub", False)  # transformers would upload before the code is complete
        shipping = import_module("absc.models.shipping")
        with shipping.sparing_user_files(Path(save_directory)) as scratch:
            super().save_pretrained(scratch, *args, **kwargs)
            if kwargs.get("is_main_process", True):
                shipping.ship_model(self, scratch)
        if pushes:
            hub = {name: kwargs[name] for name in ("commit_message", "create_pr", "token") if name in kwargs}
            self.push_to_hub(kwargs.get("repo_id", Path(save_directory).name), private=private, **hub)
