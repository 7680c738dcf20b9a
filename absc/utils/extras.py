"""Checks for the optional packages that only some commands need."""

from importlib import import_module

from absc_preprocessing.errors_absc import InputError


def require(extra: str, *modules: str) -> None:
    for module in modules:
        try:
            import_module(module)
        except ImportError:
            raise InputError(
                f"This needs the package {module}. Install the {extra} extra: in a clone, pip install '.[{extra}]'."
            ) from None
