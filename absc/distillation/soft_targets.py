"""Training rows whose targets are a teacher's probabilities.

A row holds whole numbers, as a labelled one does, so the two kinds share batches. Each number is a row of a table,
whose first rows stand for the hard targets.
"""

from array import array
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from absc.distillation.teacher import SoftAnswer
from absc_preprocessing.layouts_absc import IGNORED, Arranger, Query, Tile
from absc_preprocessing.opinions_absc import NO_ASPECT
from absc_preprocessing.targets_absc import aspect_columns
from absc_preprocessing.text_absc import Span
from absc_preprocessing.topics_absc import lay_out_questions
from absc_preprocessing.trees_absc import Parse
from modeling_sir_absc.heads_sir_absc import TAGS

TAG_COLUMNS = {"tagger": "span_tags", "opinions": "opinion_tags"}


class Table:
    def __init__(self, hard: Sequence[Sequence[float]], ignored: Sequence[float]) -> None:
        self.width = len(ignored)
        self.ignored = torch.tensor(ignored, dtype=torch.float32)
        self.values = array("f", [value for row in hard for value in row])

    def add(self, probabilities: Sequence[float]) -> int:
        self.values.extend(probabilities)
        return len(self.values) // self.width - 1

    def look_up(self, targets: Tensor) -> Tensor:
        """(...) -> (..., width)."""
        numbers = targets.cpu()
        rows = torch.frombuffer(self.values, dtype=torch.float32).view(-1, self.width)[numbers.clamp(min=0)]
        return torch.where((numbers == IGNORED)[..., None], self.ignored, rows).to(targets.device)


class SoftTargets:
    def __init__(self, classes: int) -> None:
        one_hot, nothing = torch.eye(classes).tolist(), [0.0] * classes
        self.labels = Table(one_hot, nothing)
        self.tags = Table(torch.eye(TAGS).tolist(), [0.0] * TAGS)
        hard_findings = [[0.0, *nothing], [1.0, *nothing], *([1.0, *row] for row in one_hot)]
        self.findings = Table(hard_findings, [IGNORED, *nothing])

    def add_finding(self, probabilities: Sequence[float]) -> int:
        """Its label counts as much as it is likely to be there."""
        presence, *classes = probabilities
        return self.findings.add([presence, *(presence * probability for probability in classes)])

    def soften_inputs(self, _: Any, args: Any, inputs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        """A hook before the student's `forward`, which computes its heads' loss."""
        tables = dict.fromkeys(TAG_COLUMNS.values(), self.tags)
        tables |= dict.fromkeys(("pair_targets", "topic_targets"), self.findings)
        return args, inputs | {name: table.look_up(inputs[name]) for name, table in tables.items() if name in inputs}

    def loss(self, outputs: Any, labels: Tensor, num_items_in_batch: Tensor | int | None = None) -> Tensor:
        """As Trainer's `compute_loss_func`."""
        total = torch.nn.functional.cross_entropy(outputs.logits.float(), self.labels.look_up(labels), reduction="sum")
        count = (labels != IGNORED).sum() if num_items_in_batch is None else num_items_in_batch
        loss = total / torch.as_tensor(count).clamp(min=1)
        return loss if outputs.loss is None else loss + outputs.loss

    def tag_targets(self, words: Sequence[tuple[Span, list[float]]], parse: Parse) -> list[int]:
        tags = [IGNORED] * len(parse.words)
        for span, probabilities in reversed(words):  # of several in one of the student's words, the first counts
            tags[parse.covering(span).start] = self.tags.add(probabilities)
        return tags

    def pair_targets(self, answer: SoftAnswer, parse: Parse, tile: Tile) -> dict[str, list[Any]]:
        pairs, targets = [], []
        for opinion, aspect, probabilities in answer["pairs"]:
            places = [parse.covering(span) for span in (opinion, aspect) if span is not None]
            if all(map(tile.holds, places)):
                pairs.append([*tile.locate(places[0]), *(NO_ASPECT if aspect is None else tile.locate(places[1]))])
                targets.append(self.add_finding(probabilities))
        return {"opinion_pairs": pairs, "pair_targets": targets}

    def topic_targets(self, answer: SoftAnswer, parse: Parse, tile: Tile, arrange: Arranger) -> dict[str, list[Any]]:
        held = [topic for topic in answer["topics"] if tile.holds(parse.covering(topic[1]))]
        inputs = lay_out_questions(
            ((name, tile.locate(parse.covering(span))) for name, span, _ in held), arrange.pieces
        )
        index = inputs["topic_index"]
        is_first = [not place or index[place - 1] != number for place, number in enumerate(index)]
        targets = [self.add_finding(held[n][2]) if first else IGNORED for n, first in zip(index, is_first, strict=True)]
        return {**inputs, "topic_targets": targets}

    def rows(self, text: Query, answer: SoftAnswer, arrange: Arranger, heads: Sequence[str]) -> list[dict[str, Any]]:
        """One for each window of the text, with the columns of `document_rows`."""
        parse = text.parse
        aspects = [(arrange(text._replace(spans=(span,))), scores) for span, scores in answer["aspects"]]
        tagging = [head for head in heads if head in TAG_COLUMNS]
        tags = {TAG_COLUMNS[head]: self.tag_targets(answer["tags"][head], parse) for head in tagging}
        rows = []
        for tile in arrange.tiles(text):
            held = [(row.features, self.labels.add(scores)) for row, scores in aspects if row.window == tile.window]
            row = aspect_columns(tile, held or [(arrange.no_aspect(tile), IGNORED)])
            row |= {name: tile.spread(numbers) for name, numbers in tags.items()}
            if "opinions" in heads:
                row |= self.pair_targets(answer, parse, tile)
            if "topics" in heads:
                row |= self.topic_targets(answer, parse, tile, arrange)
            rows.append(row)
        return rows
