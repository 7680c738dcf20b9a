"""Orders the rows of a run, in the same way after a restart and for any number of processes."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import datasets
import torch
from torch.utils.data import Dataset, Sampler
from transformers.trainer_pt_utils import get_length_grouped_indices

from absc_preprocessing.features_absc import IGNORED
from absc_preprocessing.targets_absc import LABEL_KEYS, TARGET_COLUMNS, plain

HEAD_TARGETS = [name for name, column in TARGET_COLUMNS.items() if column.filler == IGNORED]  # which the loss counts


def derive_seed(*numbers: int) -> int:
    return hash(numbers) % 2**32  # the hash of whole numbers is the same in every process


def list_lengths(rows: Any) -> list[int]:
    """Return each row's number of tokens."""
    if isinstance(rows, datasets.Dataset):  # which would decode every column of each row
        rows = rows.select_columns("input_ids")
    return [torch.as_tensor(rows[index]["input_ids"]).shape[-1] for index in range(len(rows))]


def sort_by_length(rows: datasets.Dataset) -> datasets.Dataset:
    """Return the rows from the shortest to the longest, so that a batch of them needs little padding."""
    return rows.select(sorted(range(len(rows)), key=list_lengths(rows).__getitem__), keep_in_memory=True)


class PaddedDataset(Dataset):
    """Adds unlabelled rows up to a multiple of a batch. Accelerate would repeat real rows, which then count twice."""

    def __init__(self, rows: Any, multiple: int) -> None:
        self.rows, self.size = rows, len(rows) + -len(rows) % multiple

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: int) -> Any:
        if index < len(self.rows):
            return self.rows[index]
        row = self.rows[0]
        keys = [key for key in (*LABEL_KEYS, *HEAD_TARGETS) if key in row]
        return {**row, **{key: torch.full_like(torch.tensor(plain(row[key])), IGNORED).tolist() for key in keys}}


class EpochSampler(Sampler[int]):
    """Shuffles by the seed and the epoch alone. With `lengths`, each step's rows are of similar length."""

    def __init__(
        self, rows: int, fillers: int, seed: int, epoch: Callable[[], int], lengths: Sequence[int] | None, step: int
    ) -> None:
        self.rows, self.fillers, self.seed, self.epoch = rows, fillers, seed, epoch
        self.lengths, self.step = lengths, step

    def __len__(self) -> int:
        return self.rows + self.fillers

    def __iter__(self) -> Iterator[int]:
        generator = torch.Generator().manual_seed(derive_seed(self.seed, self.epoch()))
        if self.lengths is None:
            yield from torch.randperm(self.rows, generator=generator).tolist()
        else:
            yield from get_length_grouped_indices(self.lengths, self.step, generator=generator)
        yield from range(self.rows, len(self))
