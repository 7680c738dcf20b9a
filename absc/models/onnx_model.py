"""Runs the folder that `absc export` writes, through ONNX Runtime."""

import json
import shutil
from collections.abc import Callable, Mapping
from functools import partialmethod
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers.modeling_outputs import SequenceClassifierOutput

from absc.models.heads import ASK_TOPICS, CLASSIFY, MATCH_TOPICS, SCORE_PAIRS, TAG, TAG_OPINIONS, Stage, second_stages
from absc.utils.extras import require
from absc_preprocessing.errors_absc import InputError, excerpt
from absc_preprocessing.features_absc import DISTANCE_INPUTS, LAYOUTS
from modeling_sir_absc.onepass_encoder_sir_absc import Sentences, merge_repeats

FORMAT_VERSION = 2  # in which a stage may take only the last of the layers' states
MOST_THREADS = 4  # Python's share of the work cannot run side by side, so more would only wait
MANIFEST = "export.json"
WHOLE_GRAPH = "model.onnx"
SENTENCES_GRAPH = "sentences.onnx"
GRAPH_INPUT_NAMES = {"g_token_mask": "g_mask"}  # where every release's graphs differ from the processor


def holds_export(folder: Path) -> bool:
    """Weights win over graphs that were left beside them."""
    return (folder / MANIFEST).exists() and not (folder / "model.safetensors").exists()


def count_chunk_threads() -> int:
    """Return how many chunks of texts run at once. That fills the cores better than threads inside each operator do."""
    return min(torch.get_num_threads(), MOST_THREADS)


def stage_inputs(batch: Mapping[str, Tensor]) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """Split a one-pass batch into the inputs of the first stage, and those of the second but for the states."""
    firsts, index = merge_repeats(batch["input_ids"], batch["attention_mask"])
    sentences = {name: batch[name][firsts] for name in ("input_ids", "attention_mask")}
    features = {name: batch[name] for name in DISTANCE_INPUTS}
    return sentences, {"attention_mask": sentences["attention_mask"], "sentence_index": index, **features}


class OnnxGraph:
    def __init__(self, path: Path) -> None:
        import onnxruntime

        self.path = path.absolute()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = (
            torch.get_num_threads() - count_chunk_threads() + 1
        )  # the chunks share all but one
        # A waiting thread would take its core from the other graph, or from the parser.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            self.session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors have no common class
            raise InputError(f"{path} could not be loaded ({excerpt(str(error), 200)}). Export it again.") from None
        self.shapes = {needed.name: needed.shape for needed in self.session.get_inputs()}

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        """A session cannot be pickled, so another process opens the file again."""
        return OnnxGraph, (self.path,)

    def __call__(self, inputs: Mapping[str, Any]) -> Tensor:
        renamed = {GRAPH_INPUT_NAMES.get(name, name): tensor for name, tensor in inputs.items()}
        feed = {name: renamed[name].numpy() for name in self.shapes}
        if "states" in feed:
            feed["states"] = feed["states"][-self.shapes["states"][0] :]
        return torch.from_numpy(self.session.run(None, feed)[0])


class ExportedModel(nn.Module):
    """Stands in for the source model in `AbscPipeline`."""

    device, dtype, input_modalities = torch.device("cpu"), torch.float32, "text"

    def __init__(self, config: Any, fetch: Callable[[str], Path]) -> None:
        """`fetch` gives the local path of one of the export's files."""
        super().__init__()
        require("onnx", "onnxruntime")
        manifest = fetch(MANIFEST)
        try:
            found = json.loads(manifest.read_bytes())
            newer, names = found["format_version"] > FORMAT_VERSION, [Path(name).name for name in found["files"]]
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{manifest} is damaged. Export the checkpoint again.") from None
        if newer:
            raise InputError(
                f"{manifest} has format version {found['format_version']}, and this code reads up to "
                f"{FORMAT_VERSION}. Upgrade syntax-absc."
            )
        self.config = config
        self.threads = count_chunk_threads()
        self.files = {name: fetch(name) for name in (MANIFEST, *names)}
        graphs = [WHOLE_GRAPH]
        if LAYOUTS[config.layout].is_staged:
            graphs = [SENTENCES_GRAPH, *(stage.graph for stage in second_stages(config))]
        self.graphs = {name: OnnxGraph(fetch(name)) for name in graphs}

    def can_generate(self) -> bool:
        return False

    def encode(self, input_ids: Tensor, attention_mask: Tensor) -> Sentences:
        states: Any = self.graphs[SENTENCES_GRAPH]({"input_ids": input_ids, "attention_mask": attention_mask})
        return Sentences(states, attention_mask.bool())

    def run_stage(self, stage: Stage, sentences: Sentences, *features: Tensor) -> Tensor:
        inputs = {"states": sentences.states, "attention_mask": sentences.mask.long()}
        return self.graphs[stage.graph](inputs | dict(zip(stage.inputs, features, strict=True)))

    classify = partialmethod(run_stage, CLASSIFY)
    tag = partialmethod(run_stage, TAG)
    tag_opinions = partialmethod(run_stage, TAG_OPINIONS)
    score_pairs = partialmethod(run_stage, SCORE_PAIRS)
    match_topics = partialmethod(run_stage, MATCH_TOPICS)
    ask_topics = partialmethod(run_stage, ASK_TOPICS)

    def forward(self, return_dict: bool = True, **batch: Tensor) -> SequenceClassifierOutput:
        if WHOLE_GRAPH in self.graphs:
            return SequenceClassifierOutput(logits=self.graphs[WHOLE_GRAPH](batch))
        sentences, aspects = stage_inputs(batch)
        states = self.graphs[SENTENCES_GRAPH](sentences)
        return SequenceClassifierOutput(logits=self.graphs[CLASSIFY.graph]({"states": states, **aspects}))

    def save_pretrained(self, folder: str | Path, **_: Any) -> None:
        self.config.save_pretrained(folder)
        for name, path in self.files.items():
            if path.resolve() != (target := Path(folder) / name).resolve():
                shutil.copyfile(path, target)
