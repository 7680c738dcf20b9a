"""Uploads a checkpoint: the files that loading needs, and nothing else."""

import json
import logging
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from huggingface_hub import CommitInfo, CommitOperationAdd, CommitOperationDelete, HfApi, get_token
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, RevisionNotFoundError
from huggingface_hub.utils import validate_repo_id
from transformers import TrainingArguments
from transformers.dynamic_module_utils import get_relative_import_files

from absc.hub.cards import CARD, card_for_repo, write_card
from absc.hub.terms import announce_data_terms, announce_parser_terms, read_training_data
from absc.models.loading import load
from absc.models.onnx_model import MANIFEST, holds_export
from absc.models.records import read_record
from absc_preprocessing.errors_absc import InputError, excerpt
from absc_preprocessing.parsing_absc import CONFIG_FILE, NOTICE_FILE, WEIGHTS_FILE

logger = logging.getLogger(__name__)

WEIGHT_FILES = ("model.safetensors", "model.safetensors.index.json")
PUBLISHED = (
    "config.json",
    *WEIGHT_FILES,
    "model-*-of-*.safetensors",
    "processor_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    CONFIG_FILE,
    WEIGHTS_FILE,
    NOTICE_FILE,
    "LICENSE*",
    "handler.py",  # a user's own, for Inference Endpoints
    "requirements.txt",
)
# Of these, a repo must hold only the pushed one, or loading would take an earlier model.
ENTRY_FILES = (*WEIGHT_FILES, MANIFEST)
ADVICE = {
    400: "The Hub refused what was sent: correct what it names.",
    401: "The Hub did not accept the token: run `hf auth login` with one that may write.",
    403: "The token may not write there: check the repo's owner and the token's rights.",
    404: "The Hub knows no such repo, owner or revision: check the name and the token's rights.",
}


def check_access(repo_id: str, token: str | None) -> None:
    """Refuse a malformed repo name or a missing token. This needs no network."""
    try:
        validate_repo_id(repo_id)
    except HFValidationError:
        raise InputError(
            f"{excerpt(repo_id)} is no repo name. Use letters, digits, - and _, as in you/model."
        ) from None
    if not (token or get_token()):
        raise InputError("Pushing needs a Hugging Face token, and there is none. Run `hf auth login`, or set HF_TOKEN.")


def check_strategy(arguments: TrainingArguments) -> None:
    """Refuse a `hub_strategy` that uploads more than the model."""
    if arguments.hub_strategy not in ("end", "every_save"):
        raise InputError(
            f"hub_strategy {arguments.hub_strategy.value} would upload the optimizer's pickles. Use every_save or end."
        )


@contextmanager
def talking_to_hub(action: str, way_out: str = "") -> Iterator[None]:
    """Turn a failed request into an InputError that names the `action` and ends with the advice in `way_out`."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the client's HTTP library, and so the class of its errors, changes between versions
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = f"HTTP {status}" if status else " ".join(str(error).split()) or type(error).__name__
        detail = f", {said}" if (said := getattr(error, "server_message", None)) else ""
        advice = ADVICE.get(status or 0, "Check the network, or wait until the Hub is back.")
        if "Invalid metadata in README.md" in str(error):
            advice = f"The Hub rejects the model card: correct the block between the two lines of --- in {CARD}."
        raise InputError(f"{action} failed ({cause}{detail}). {advice} {way_out}".strip()) from error


def create_repo(name: str, private: bool | None, token: str | None, way_out: str = "") -> str:
    """Create the repo, or check that an existing one can be written to, and return its full name.

    Args:
        private: With None, a new repo is private and an existing one may be either. True and False refuse an existing
            repo of the other kind, as a push never changes who can see a repo and its history.
    """
    check_access(name, token)
    with talking_to_hub(f"Creating {name}", way_out):
        api, create_private = HfApi(token=token), private is not False
        with suppress(HfHubHTTPError):
            repo_id = api.create_repo(name, private=create_private).repo_id
            logger.info("Created %s as a %s repo", repo_id, "private" if create_private else "public")
            return repo_id
        repo_id = api.create_repo(name, private=create_private, exist_ok=True).repo_id  # any reader gets past this
        try:
            api.auth_check(repo_id, write=True)
        except HfHubHTTPError as error:
            if error.response.status_code in (401, 403):  # a mirror may not have this check
                raise
        is_private = bool(api.model_info(repo_id).private)
    found, other = ("private", "public") if is_private else ("public", "private")
    if private not in (None, is_private):
        raise InputError(
            f"{repo_id} exists and is {found}. Make it {other} in its settings on the Hub, or choose another name."
        )
    logger.info("%s exists, and is %s", repo_id, found)
    return repo_id


def check_replacement(
    repo_id: str, revision: str | None, token: str | None, is_export: bool, way_out: str = ""
) -> None:
    """Refuse to put an export in the place of a checkpoint's weights, or a checkpoint in that of an export.

    A new branch begins as a copy of main. Its model may be replaced by either kind, since main keeps it.
    """
    branch = revision or "main"
    with talking_to_hub(f"Reading {repo_id}", way_out):
        api = HfApi(token=token)
        try:
            target = api.model_info(repo_id, revision=branch)
        except RevisionNotFoundError:
            return
        names = {file.rfilename for file in target.siblings or ()}
        has_weights = not names.isdisjoint(WEIGHT_FILES)
        has_other_kind = has_weights if is_export else MANIFEST in names and not has_weights
        if not has_other_kind or (branch != "main" and target.sha == api.model_info(repo_id).sha):
            return
    held, pushed, example = ("a checkpoint", "export", "onnx") if is_export else ("an export", "checkpoint", "torch")
    raise InputError(
        f"The branch {branch} of {repo_id} holds {held}, which this {pushed} would replace. To keep both, push to "
        f"another repo, or to a new branch, as with `absc push --revision {example}`."
    )


def published_files(folder: Path) -> list[Path]:
    """Return the files that loading needs: weights or ONNX graphs, configs, tokenizer, parser and code."""
    files = {path for pattern in PUBLISHED for path in folder.glob(pattern) if path.is_file()}
    exported = holds_export(folder)
    if exported:
        files |= {
            folder / Path(name).name for name in (MANIFEST, *json.loads((folder / MANIFEST).read_bytes())["files"])
        }
    for config in files & {folder / "config.json", folder / "processor_config.json"}:
        for auto_class, target in json.loads(config.read_bytes()).get("auto_map", {}).items():
            if not (exported and auto_class.startswith("AutoModel")):
                module = folder / f"{target.rpartition('.')[0]}.py"
                try:
                    files |= {module, *map(Path, get_relative_import_files(module))}
                except FileNotFoundError as error:
                    raise InputError(
                        f"{error.filename} is missing, so the repo would not load. Save the checkpoint again with "
                        "absc.load(folder).save_pretrained(folder)."
                    ) from None
    return sorted(files)


def retry_advice(folder: Path, repo_id: str, revision: str | None, private: bool | None = None) -> str:
    """Return the sentence that gives the `absc push` command for a failed upload."""
    flags = [] if private is None else ["--private" if private else "--public"]
    if revision:
        flags += ["--revision", revision]
    return f"The checkpoint is whole. To try again, run: {shlex.join(['absc', 'push', str(folder), repo_id, *flags])}"


def upload(
    folder: Path, repo_id: str, message: str, token: str | None = None, revision: str | None = None
) -> CommitInfo:
    """Upload the checkpoint and its card as one commit, so that the repo never holds half a checkpoint."""
    operations = [CommitOperationAdd(path.name, path) for path in published_files(folder)]
    operations.append(CommitOperationAdd(CARD, card_for_repo(folder, repo_id)))
    way_out = retry_advice(folder, repo_id, revision)
    check_replacement(repo_id, revision, token, holds_export(folder), way_out)
    with talking_to_hub(f"The upload to {repo_id}", way_out):
        api = HfApi(token=token)
        if revision and not revision.startswith("refs/"):
            api.create_branch(repo_id, branch=revision, exist_ok=True)
        stale = [name for name in ENTRY_FILES if name not in {operation.path_in_repo for operation in operations}]
        removals = [CommitOperationDelete(name) for name in stale if api.file_exists(repo_id, name, revision=revision)]
        return api.create_commit(repo_id, [*operations, *removals], commit_message=message, revision=revision)


def push(folder: Path, name: str, private: bool | None, revision: str | None, trust_remote_code: bool = False) -> str:
    """Check that a checkpoint loads, upload it, and return the repo's full name. This is `absc push`."""
    check_access(name, None)
    if not folder.is_dir():
        raise InputError(f"{folder} is no folder. Give the --output_dir of `absc train` or `absc export`.")
    # What does not load here would not load from the Hub.
    pipe = load(folder, device="cpu", trust_remote_code=trust_remote_code)
    published_files(folder)  # fails on a missing file before the repo is created
    if not (folder / CARD).exists():
        write_card(folder, pipe.model.config, pipe.processor, read_record(folder))
    announce_parser_terms(pipe.processor)
    announce_data_terms(read_training_data(folder))
    repo_id = create_repo(name, private, None, retry_advice(folder, name, revision, private))
    upload(folder, repo_id, "Upload the model", revision=revision)
    return repo_id
