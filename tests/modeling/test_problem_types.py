import pytest
import torch
from datasets import Dataset
from helpers import assert_refused, run_cli
from torch.nn import functional
from torch.testing import assert_close
from transformers import TrainingArguments

import absc

TEXTS, ASPECTS = ["Good tea.", "The lift was slow."], ["tea", "lift"]
MULTI = "multi_label_classification"
# problem_type -> labels, their loss, and what the pipeline applies to the logits
CASES = {
    "regression": (
        [0.5, -2.0],
        lambda logits, labels: functional.mse_loss(logits[:, 0], labels),
        lambda logits: logits,
    ),
    MULTI: ([[1.0, 0.0, 1.0], [0.0, 0.0, 0.0]], functional.binary_cross_entropy_with_logits, torch.sigmoid),
    None: ([[0.25, 0.25, 0.5], [0.0, 1.0, 0.0]], functional.cross_entropy, lambda logits: logits.softmax(-1)),
}


@pytest.mark.parametrize("name", ["sir", "sir-onepass", "textgt"])
@pytest.mark.parametrize("problem_type", CASES)
def test_the_model_the_trainer_and_the_pipeline_go_by_the_problem_type(backbone, tmp_path, name, problem_type):
    labels, loss, activate = CASES[problem_type]
    model, processor = absc.from_backbone(backbone("bert"), name, problem_type=problem_type)
    rows = [{**processor(*pair), "label": label} for *pair, label in zip(TEXTS, ASPECTS, labels, strict=True)]
    outputs = model(**processor.collate(rows))
    assert_close(outputs.loss, loss(outputs.logits, torch.tensor(labels)))

    trainer = absc.AbscTrainer(model, TrainingArguments(tmp_path, use_cpu=True), processing_class=processor)
    scores = trainer.evaluate(Dataset.from_list(rows))
    assert scores["eval_loss"] == pytest.approx(outputs.loss.item(), abs=1e-5)
    if problem_type == "regression":
        assert scores["eval_mse"] == pytest.approx(outputs.loss.item(), abs=1e-5)
    elif problem_type == MULTI:
        assert scores["eval_accuracy"] == ((outputs.logits > 0) == torch.tensor(labels)).all(1).float().mean()
    trainer.save_model()
    [result] = absc.load(tmp_path)({"text": TEXTS[0], "aspects": ["tea"]})
    assert list(result["scores"].values()) == pytest.approx(activate(outputs.logits)[0].tolist(), abs=1e-5)


@pytest.mark.parametrize("name", ["sir", "sir-onepass", "textgt"])
def test_the_first_lists_of_labels_settle_the_problem_type_for_good(backbone, name):
    model, processor = absc.from_backbone(backbone("bert"), name)
    batch = processor(TEXTS, ASPECTS, return_tensors="pt")
    soft, several, one_hot = torch.tensor(CASES[None][0]), torch.tensor(CASES[MULTI][0]).long(), torch.eye(3)[:2]

    def check(labels, loss, problem_type):
        outputs = model(**batch, labels=labels)
        assert_close(outputs.loss, loss(outputs.logits, labels.float() if labels.dim() == 2 else labels))
        assert model.config.problem_type == problem_type

    with pytest.raises(ValueError, match="takes a class id"):
        model(**batch, labels=torch.tensor([0.5, 1.0]))
    check(torch.tensor([0, 2]), functional.cross_entropy, None)  # class ids leave the config as it was

    for labels in (soft, one_hot, torch.tensor([0, 2])):
        check(labels, functional.cross_entropy, "single_label_classification")
    with pytest.raises(ValueError, match="An aspect has several labels"):
        model(**batch, labels=several)
    assert model.config.problem_type == "single_label_classification"

    model.config.problem_type = None
    for labels in (one_hot, several, soft):
        check(labels, functional.binary_cross_entropy_with_logits, MULTI)
    with pytest.raises(ValueError, match="takes a list of 3 numbers"):
        model(**batch, labels=torch.tensor([0, 2]))


@pytest.mark.slow
def test_the_command_does_not_give_such_a_checkpoint_cross_entropy(backbone, train_file, tmp_path):
    absc.AbscPipeline(*absc.from_backbone(backbone("bert"), problem_type=MULTI)).save_pretrained(tmp_path / "multi")
    flags = ["--backbone", tmp_path / "multi", "--train_file", train_file, "--output_dir", tmp_path / "out"]
    assert_refused(run_cli("train", *flags), MULTI, "AbscTrainer")


def test_a_mistyped_problem_type_and_scoring_a_regression_are_refused(backbone, train_file, tmp_path):
    with pytest.raises(ValueError, match=MULTI):
        absc.from_backbone(backbone("bert"), problem_type="multilabel")
    absc.AbscPipeline(*absc.from_backbone(backbone("bert"), problem_type="regression")).save_pretrained(tmp_path)
    assert_refused(run_cli("evaluate", tmp_path, "--test_file", train_file), "gives numbers")
