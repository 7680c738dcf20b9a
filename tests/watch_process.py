"""accelerate launch ... watch_process.py FOLDER COMMANDS

Runs `absc` commands, and writes what this process did to FOLDER/rank-N.json.
"""

import json
import os
import sys
from pathlib import Path

from absc import AbscProcessor, AbscTrainer
from absc.cli import main
from absc_preprocessing.parsing_absc import Parser

seen = {"parsed": [], "saves": 0, "world sizes": [], "test logits": {}}


def watch(owner, name, note):
    original = getattr(owner, name)

    def watched(self, *args, **kwargs):
        result = original(self, *args, **kwargs)
        note(self, result)
        return result

    setattr(owner, name, watched)


def note_prediction(trainer, result):
    seen["world sizes"] = sorted({*seen["world sizes"], trainer.args.world_size})
    seen["test logits"][trainer.args.output_dir] = result.predictions.tolist()  # the test split comes last


if __name__ == "__main__":
    watch(Parser, "__call__", lambda _, parses: seen["parsed"].extend(" ".join(parse.words) for parse in parses))
    watch(AbscProcessor, "save_pretrained", lambda *_: seen.update(saves=seen["saves"] + 1))
    watch(AbscTrainer, "predict", note_prediction)
    for command in json.loads(sys.argv[2]):
        assert main([str(flag) for flag in command]) == 0
    Path(sys.argv[1], f"rank-{os.environ['RANK']}.json").write_text(json.dumps(seen))
