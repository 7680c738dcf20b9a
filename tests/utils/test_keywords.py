"""The messages of a public function name its keywords, and leave the user's own text alone."""

import logging
import warnings
from pathlib import Path

import pytest

from absc.utils.keywords import keep_verbatim, naming_flags, public
from absc_preprocessing.errors_absc import InputError, ModelError, excerpt


@public(more=lambda: {"bf16": bool, "num_train_epochs": float})
def train(work, *, train_file=None, select_on=None, label_map=None, topics=None, hold_out: bool = False, **others):
    return work()


def reworded(message, **keywords):
    def work():
        raise InputError(message)

    with pytest.raises(InputError) as caught:
        train(work, **keywords)
    return str(caught.value)


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Give --train_file.", "Give `train_file`."),
        (
            "--train_file brings the model's texts, or --topic does",
            "`train_file` brings the model's texts, or `topics` does",
        ),
        ("Add --select_on last, or --hold_out.", 'Add `select_on="last"`, or `hold_out=True`.'),
        ("Add --hold_out --select_on test", 'Add `hold_out=True` `select_on="test"`'),
        ("(--no_bf16 gives float32)", "(`bf16=False` gives float32)"),
        ("as in --label_map 0=negative,1=positive.", 'as in `label_map="0=negative,1=positive"`.'),
        ("--num_train_epochs -1.0 is not valid", "`num_train_epochs=-1.0` is not valid"),
        ("argument --select_on: bad. See `absc train --help`.", "argument `select_on`: bad. See `help(absc.train)`."),
        ("--select_on 'a b' is not valid", "`select_on='a b'` is not valid"),
    ],
)
def test_a_flag_becomes_its_keyword(written, shown):
    assert reworded(written) == shown


@pytest.mark.parametrize(
    "message", ["Run `absc train --select_on last`.", "Give the --train_file of `absc train`.", "pip lacks --upgrade"]
)
def test_a_command_and_another_programs_flag_stay(message):
    assert reworded(message) == message


CELLS = ["--hold_out", "use --train_file x", "it's --hold_out", "'\" --hold_out \\", "`" + " --hold_out" * 30]


@pytest.mark.parametrize("cell", [*CELLS, CELLS])
def test_a_quoted_cell_stays_also_when_it_is_cut(cell):
    for limit in range(8, 90):
        quoted = excerpt(cell, limit)
        assert len(quoted) <= limit
        assert reworded(f"{quoted} isn't {quoted}. Add --hold_out.") == f"{quoted} isn't {quoted}. Add `hold_out=True`."


@pytest.mark.parametrize("name", ["my --hold_out rows.csv", "--train_file.csv", "'tis --topic/a --hold_out b.csv"])
def test_a_files_name_stays(name):
    for given in (f"./{name}", Path(name)):
        assert reworded(f"{name}, line 2: add --hold_out", train_file=given) == f"{name}, line 2: add `hold_out=True`"
    assert reworded(f"--train_file {name} is empty", train_file=name) == f'`train_file="{name}"` is empty'


def test_a_text_that_was_read_on_the_way_can_be_protected():
    def work():
        keep_verbatim(["--topic", "good", "--"])
        raise InputError("The classes are good, --topic. Give --label_map.")

    with pytest.raises(InputError, match=r"good, --topic. Give `label_map`"):
        train(work)


def test_an_error_keeps_its_class_and_its_fields():
    def work():
        raise ModelError("add --hold_out", text_index=2)

    with pytest.raises(ModelError, match=r"^Text 2: add `hold_out=True`$") as caught:
        train(work)
    assert (caught.value.text_index, caught.value.cause) == (2, "add `hold_out=True`")


def test_warnings_and_log_lines_name_keywords_but_not_in_a_command_or_afterwards(caplog):
    def work():
        warnings.warn("Add --hold_out.", stacklevel=1)
        logging.getLogger("absc.data").warning("100%% of %r need %s.", "--hold_out", "--hold_out")

    with pytest.warns(UserWarning) as caught:
        train(work)
        with naming_flags():
            train(work)
        work()
    names = ["`hold_out=True`", "--hold_out", "--hold_out"]
    assert [str(warning.message) for warning in caught] == [f"Add {name}." for name in names]
    assert caplog.messages == [f"100% of '--hold_out' need {name}." for name in names]
    with warnings.catch_warnings(action="error"), pytest.raises(UserWarning, match="`hold_out=True`"):
        train(work)


@pytest.mark.parametrize(("given", "meant"), [("trainfile", "train_file"), ("epochs", "num_train_epochs")])
def test_a_misspelt_keyword_names_the_nearest(given, meant):
    with pytest.raises(InputError, match=f"absc.train has no argument '{given}'. Did you mean '{meant}'"):
        train(print, **{given: 1})
