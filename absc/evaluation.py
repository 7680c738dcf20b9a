"""`absc evaluate`."""

from argparse import Namespace

from tqdm.auto import tqdm

from absc import named_sets
from absc.loading import load
from absc.metrics import score
from absc.splits import read_labelled
from absc_preprocessing.readers import read_file
from absc_preprocessing.readers.labels import Labeller


def evaluate(options: Namespace) -> dict[str, float]:
    reading = named_sets.read_split(options.dataset, "test") if options.dataset else read_file(options.test_file)
    pipe = load(options.checkpoint, batch_size=options.batch_size)
    ids = pipe.model.config.label2id
    examples = read_labelled(reading, Labeller(list(ids), options.label_map))
    results = pipe(
        {"text": example.text, "aspects": [{"spans": example.spans}], "parse": example.parse} for example in examples
    )
    guesses = [ids[result["label"]] for [result] in tqdm(results, "Predicting", len(examples))]
    return {**score(guesses, [ids[example.label] for example in examples]), "num_examples": len(examples)}
