"""Defines the types that the public functions share. Importing this loads neither pandas nor datasets."""

from collections.abc import Mapping
from os import PathLike
from typing import TYPE_CHECKING, Literal, TypeAlias, Union

if TYPE_CHECKING:
    from datasets import Dataset, DatasetDict
    from pandas import DataFrame

StrPath: TypeAlias = str | PathLike[str]
"""This is the path of a file or a folder. For a model or a data set, it may also be a name on the Hub."""

Table: TypeAlias = Union["DataFrame", "Dataset"]
"""A table holds rows in memory."""

Data: TypeAlias = Union[StrPath, Table, "DatasetDict", Mapping[str, Table]]
"""Data is given as a path, a name, a table, or a table for each split."""

LabelMap: TypeAlias = Mapping[str, str] | Mapping[int, str] | str
"""A label map gives labels new names, as `{0: "negative", 1: "positive"}` or as `"0=negative,1=positive"`."""

Dtype: TypeAlias = Literal["float32", "bfloat16"]
"""This is the precision in which a model predicts."""
