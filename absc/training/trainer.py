"""Defines `AbscTrainer`, which is Trainer with this package's batches, learning rates, resuming and cards."""

import inspect
import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch.utils.data import SequentialSampler
from transformers import Trainer, TrainerCallback
from transformers.trainer import TRAINING_ARGS_NAME
from transformers.trainer_utils import has_length

from absc.evaluation.metrics import compute_metrics
from absc.hub import terms, uploading
from absc.hub.cards import CARD, write_card
from absc.models.adapters import describe_base
from absc.models.shipping import sparing_user_files
from absc.training import checkpoints
from absc.training.optimization import Rates
from absc.training.precision import precision_of
from absc.training.sampling import HEAD_TARGETS, EpochSampler, PaddedDataset, derive_seed, list_lengths
from absc.training.sharding import check_sharding, expecting_weights
from absc.training.sparse_embeddings import clip_gradients, update_used_rows
from absc_preprocessing.errors_absc import InputError
from absc_preprocessing.features_absc import IGNORED
from modeling_sir_absc.loss_sir_absc import LossOptions

logger = logging.getLogger(__name__)

HYPERPARAMETERS = (
    "learning_rate",
    "lr_scheduler_type",
    "warmup_steps",
    "weight_decay",
    "optim",
    "max_grad_norm",
    "label_smoothing_factor",
    "train_sampling_strategy",
    "seed",
)


@contextmanager
def changed(owner: Any, **values: Any) -> Iterator[None]:
    before = {name: getattr(owner, name) for name in values}
    vars(owner).update(values)
    try:
        yield
    finally:
        vars(owner).update(before)


def takes_loss_options(model: Any) -> bool:
    """Return whether the model is one of ours, and no subclass whose `forward` would refuse them."""
    base = model.get_base_model() if hasattr(model, "get_base_model") else model
    parameters = inspect.signature(base.forward).parameters
    takes_any = any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters.values())
    return hasattr(base, "loss_targets") and (takes_any or "loss_options" in parameters)


class SeedEachStep(TrainerCallback):
    """Seeds dropout by the step and the process, so that a resumed run draws the same random numbers."""

    def on_step_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        torch.manual_seed(derive_seed(args.seed, state.global_step, args.process_index))


class AbscTrainer(Trainer):
    """`transformers.Trainer` with the same arguments, of which `processing_class` must be the model's processor.

    The collator and the metrics have defaults, and a step's loss is the same however it is split over accumulation and
    processes. Predictions keep the data's order, a resumed run ends with the same weights, each save has a card, and a
    push uploads only what loading needs. A new repo is private, unless `hub_private_repo` is False.

    Args:
        new_learning_rate: The rate of the layers that the backbone did not bring. By default, `args.learning_rate`.
        new_weight_decay: Their weight decay. By default, `args.weight_decay`.
        layer_decay: Each of the backbone's layers learns at this share of the rate of the one above it.
    """

    def __init__(
        self,
        *args: Any,
        new_learning_rate: float | None = None,
        new_weight_decay: float | None = None,
        layer_decay: float | None = None,
        **kwargs: Any,
    ) -> None:
        self._rates = Rates(new_learning_rate, new_weight_decay, layer_decay=layer_decay)
        self._rates.check()
        self._record: dict[str, Any] = {}  # what `absc train` knows of the run, for the cards
        self._cards: dict[Path, bytes] = {}  # as they were written, to tell when the user has edited one
        self._has_announced_terms = False
        super().__init__(*args, **kwargs)
        check_sharding(self.accelerator.state)
        if not hasattr(self.processing_class, "collate"):
            raise InputError("AbscTrainer needs the model's processor. Pass processing_class=processor.")
        if kwargs.get("data_collator") is None and (len(args) < 3 or args[2] is None):
            self.data_collator = self.processing_class.collate
        self._scored_targets: list[str] = []  # the heads' targets in the rows that are being evaluated
        default_metrics = partial(compute_metrics, config=self.model.config, given=self._scored_targets)
        self.compute_metrics: Any = self.compute_metrics or default_metrics
        self._loss_options: LossOptions | None = None
        if self.compute_loss_func is None and takes_loss_options(self.model):
            self._loss_options = {"smoothing": self.args.label_smoothing_factor}
            self.label_smoother, self.model_accepts_loss_kwargs = None, False
        self.add_callback(SeedEachStep)
        self._own_optimizer = self._find_own_optimizer()
        if self._own_optimizer and self._rates != Rates():
            raise InputError("An optimizer of your own has its own rates. Drop it, or drop the rates of AbscTrainer.")

    def _find_own_optimizer(self) -> str | None:
        """Return the class name of an optimizer that the user passed in place of `args.optim`."""
        if self.optimizer is not None:
            return type(self.optimizer).__name__
        return self.optimizer_cls_and_kwargs[0].__name__ if self.optimizer_cls_and_kwargs else None

    def create_optimizer(self, *args: Any, **kwargs: Any) -> Any:
        if self._rates == Rates():
            return super().create_optimizer(*args, **kwargs)
        optimizer, options = self.get_optimizer_cls_and_kwargs(self.args, self.model)
        decayed = set(self.get_decay_parameter_names(self.model))
        chosen = self._rates.apply(optimizer, options, self.model, decayed, self.args)
        with changed(self, optimizer_cls_and_kwargs=chosen):
            return super().create_optimizer(*args, **kwargs)

    def get_batch_samples(self, epoch_iterator: Any, num_batches: int, device: torch.device) -> Any:
        """Fetch a step's batches, and tell each how many targets of each head a batch of this step has on average."""
        batches, label_count = super().get_batch_samples(epoch_iterator, num_batches, device)
        if self._loss_options is None or not batches:
            return batches, label_count
        targets = {term: name for term, name in self.model.loss_targets.items() if name in batches[0]}
        if targets:
            own = [sum(int((batch[name] != IGNORED).sum()) for batch in batches) for name in targets.values()]
            means = self.accelerator.reduce(torch.tensor(own, device=device) / len(batches), "mean")
            self._loss_options["counts"] = dict(zip(targets, (means / max(self.args.n_gpu, 1)).tolist(), strict=True))
        return batches, None

    def compute_loss(self, model: Any, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        if self._loss_options is not None:
            options = self._loss_options if model.training else self._loss_options | {"counts": {}}
            inputs = {**inputs, "loss_options": options}
        return super().compute_loss(model, inputs, *args, **kwargs)

    def prediction_step(self, model: Any, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        """Hand `compute_metrics` the targets of every head that the batch has, beside the labels."""
        targets = [name for name in HEAD_TARGETS if name in inputs]
        self._scored_targets[:] = targets
        with changed(self, label_names=self.args.label_names or [*self.label_names, *targets]):
            return super().prediction_step(model, inputs, *args, **kwargs)

    def get_train_dataloader(self) -> Any:
        rows = self.train_dataset
        if self.args.world_size > 1 and has_length(rows) and not self.args.dataloader_drop_last:
            rows = PaddedDataset(rows, self._train_batch_size * self.args.world_size)
        with changed(self, train_dataset=rows):
            return super().get_train_dataloader()

    def _get_train_sampler(self, train_dataset: Any = None) -> Any:
        data, args = self.train_dataset if train_dataset is None else train_dataset, self.args
        if not has_length(data) or args.train_sampling_strategy not in ("random", "group_by_length"):
            return super()._get_train_sampler(data)
        rows = data.rows if isinstance(data, PaddedDataset) else data
        return EpochSampler(
            len(rows),
            fillers=len(data) - len(rows),
            seed=args.seed if args.data_seed is None else args.data_seed,
            epoch=lambda: int(self.state.epoch or 0),
            lengths=list_lengths(rows) if args.train_sampling_strategy == "group_by_length" else None,
            step=self._train_batch_size * args.gradient_accumulation_steps * args.world_size,
        )

    def _get_eval_sampler(self, eval_dataset: Any) -> Any:
        return SequentialSampler(eval_dataset) if has_length(eval_dataset) else None

    def train(self, resume_from_checkpoint: str | bool | None = None, *args: Any, **kwargs: Any) -> Any:
        """Train. With `resume_from_checkpoint=True`, resume from the last checkpoint that was written completely."""
        if resume_from_checkpoint is True and (whole := checkpoints.last_whole(Path(self.args.output_dir))):
            resume_from_checkpoint = str(whole)
        if self.args.push_to_hub:
            self._announce_terms()
        return super().train(resume_from_checkpoint, *args, **kwargs)

    def _save_checkpoint(self, model: Any, trial: Any) -> None:
        """Save as Trainer does, but delete no older checkpoint until every process has written its part of this one."""
        with changed(self.args, save_total_limit=None, push_to_hub=False):
            super()._save_checkpoint(model, trial)
        self.accelerator.wait_for_everyone()
        if not self.args.should_save:
            return
        checkpoint = Path(self._get_output_dir(trial=trial)) / f"checkpoint-{self.state.global_step}"
        checkpoints.seal(checkpoint)
        best = self.state.best_model_checkpoint
        checkpoints.rotate(checkpoint.parent, self.args.save_total_limit, [checkpoint, Path(best or checkpoint)])
        if self.args.push_to_hub and self.args.hub_strategy != "end" and self.is_world_process_zero():
            try:
                self._upload(checkpoint, f"Training in progress, step {self.state.global_step}")
            except InputError as error:
                logger.warning("%s Training goes on.", error)

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        """Save as Trainer does, but raise an error if no weights were written."""
        with expecting_weights(Path(output_dir or self.args.output_dir)) if self.args.should_save else nullcontext():
            super().save_model(output_dir, _internal_call=True)
        if self.args.push_to_hub and not _internal_call:
            self.push_to_hub(commit_message="Model save")

    def _save(self, output_dir: str | None = None, *args: Any, **kwargs: Any) -> None:
        """Save, and keep any model that is in the folder intact until all of the new one is written."""
        folder = Path(output_dir or self.args.output_dir)
        with sparing_user_files(folder) as scratch:
            super()._save(str(scratch), *args, **kwargs)
            (scratch / TRAINING_ARGS_NAME).unlink(missing_ok=True)  # a pickle, which nothing reads
            if self._has_adapter():
                describe_base(self.model, scratch)
        if self.args.should_save:
            self._write_card(folder)

    def _hyperparameters(self) -> dict[str, Any]:
        args = self.args.to_dict()
        if self._rates.coupled:
            args["optim"] = args["optim"].replace("adamw", "adam")
        args["optim"] = self._own_optimizer or args["optim"]
        return {
            **{name: args[name] for name in HYPERPARAMETERS},
            **{name: value for name, value in self._rates._asdict().items() if value not in (None, False)},
            "batch_size": self.args.train_batch_size * args["gradient_accumulation_steps"] * self.args.world_size,
            "precision": precision_of(self.args),
            "epochs": round(self.state.epoch or 0, 2),
            "steps": self.state.global_step,
        }

    def _write_card(self, folder: Path) -> None:
        path = folder / CARD
        edited = path in self._cards and path.exists() and path.read_bytes() != self._cards[path]
        if edited or self._has_adapter():  # peft writes its own
            return
        state, record = self.state, {"hyperparameters": self._hyperparameters(), **self._record}
        if "selected_on" not in record:  # not the end of `absc train`, which scores the saved weights itself
            best = self.args.load_best_model_at_end and state.best_model_checkpoint and not self.is_in_train
            record["selected_on"] = "validation" if best else "training" if self.is_in_train else "last"
            step = state.best_global_step if best else state.global_step
            for entry in state.log_history:
                if entry["step"] == step and "eval_accuracy" in entry and record.get("judged_on") != "test":
                    record |= {f"validation_{name}": entry.get(f"eval_{name}") for name in ("accuracy", "macro_f1")}
        write_card(folder, self.model.config, self.processing_class, record)
        self._cards[path] = path.read_bytes()

    def _has_adapter(self) -> bool:
        return bool(getattr(self.model, "peft_config", None))

    def _refuse_adapter(self) -> None:
        if self._has_adapter():
            raise InputError("An adapter alone is no repo that loads. Push the result of model.merge_and_unload().")

    def create_model_card(self, *args: Any, **kwargs: Any) -> None:
        """Write the checkpoint's card into the output folder. Trainer's arguments for its own card have no effect."""
        if self.args.should_save:
            self._write_card(Path(self.args.output_dir))

    def init_hf_repo(self, token: str | None = None, private: bool | None = None) -> None:
        uploading.check_strategy(self.args)
        if self.args.hub_strategy != "end":  # by which time the adapter may have been merged
            self._refuse_adapter()
        if self.is_world_process_zero():
            name = self.args.hub_model_id or Path(self.args.output_dir).absolute().name
            private = self.args.hub_private_repo if private is None else private
            token = token or self.args.hub_token
            repo_id = uploading.create_repo(name, private, token)
            if self.args.push_to_hub:  # so that the run is refused before it trains
                uploading.check_replacement(repo_id, self.args.hub_revision, token, is_export=False)
            self.hub_model_id: str | None = repo_id

    def _announce_terms(self) -> None:
        """Name the terms of the parser and the training data, once, before the first upload."""
        if self.is_world_process_zero() and not self._has_announced_terms:
            self._has_announced_terms = True
            terms.announce_parser_terms(self.processing_class)
            base = self.processing_class.tokenizer.name_or_path
            terms.announce_data_terms(terms.list_training_data(self._record, base))

    def _upload(self, folder: Path, message: str | None, token: str | None = None, revision: str | None = None) -> Any:
        assert self.hub_model_id is not None
        token, revision = token or self.args.hub_token, revision or self.args.hub_revision
        self._announce_terms()
        return uploading.upload(folder, self.hub_model_id, message or "Upload the model", token, revision)

    def push_to_hub(
        self,
        commit_message: str | None = "End of training",
        blocking: bool = True,
        token: str | None = None,
        revision: str | None = None,
        private: bool | None = None,
        **kwargs: Any,
    ) -> Any:
        """Save the model with its processor and card, and upload them. It always waits for the upload."""
        self._refuse_adapter()
        self.save_model(_internal_call=True)
        if not self.is_world_process_zero():
            return None
        if self.hub_model_id is None or private is not None:
            self.init_hf_repo(token, private)
        return self._upload(Path(self.args.output_dir), commit_message, token, revision)


class SparseEmbeddingsTrainer(AbscTrainer):
    """Updates only the used rows of the word embeddings, in one process on a CPU.

    `AbscTrainer` itself keeps dense gradients, which a user's own code may read.
    """

    def create_optimizer(self, *args: Any, **kwargs: Any) -> Any:
        is_new = self.optimizer is None
        optimizer = super().create_optimizer(*args, **kwargs)
        embeddings = self.model.get_input_embeddings()
        is_adamw = type(optimizer) is torch.optim.AdamW and not optimizer.defaults["amsgrad"]
        if is_new and is_adamw and type(embeddings) is torch.nn.Embedding and embeddings.weight.requires_grad:
            update_used_rows(embeddings, optimizer)
        return optimizer

    def _clip_grad_norm(self, model: torch.nn.Module) -> torch.Tensor:
        return clip_gradients(model, self.args.max_grad_norm)

    def _get_grad_norm(self, model: torch.nn.Module, grad_norm: torch.Tensor | None = None) -> torch.Tensor:
        return clip_gradients(model, torch.inf) if grad_norm is None else grad_norm
