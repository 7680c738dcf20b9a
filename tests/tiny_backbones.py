"""Random encoders small enough to train in a test, with tokenizers fitted to the sample."""

from io import BytesIO
from pathlib import Path

import torch
from helpers import SAMPLE
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer
from tokenizers.trainers import WordPieceTrainer
from transformers import (
    AutoConfig,
    AutoModelForMaskedLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    BertTokenizer,
    DebertaV2Tokenizer,
    DistilBertTokenizer,
    MPNetTokenizer,
    RobertaTokenizer,
    XLMRobertaTokenizer,
)

VOCAB_SIZE = 700
TEXTS = [*dict.fromkeys(example.text for example in SAMPLE), "< > [ ] / # _ |"]
DEBERTA_V3 = {"relative_attention": True, "pos_att_type": ["p2c", "c2p"], "position_biased_input": False}
# family -> its tokenizer, and the fields that set it apart
FAMILIES = {
    "bert": (BertTokenizer, {"type_vocab_size": 2}),
    "roberta": (RobertaTokenizer, {}),
    "xlm-roberta": (XLMRobertaTokenizer, {}),
    "modernbert": (BertTokenizer, {}),
    "camembert": (XLMRobertaTokenizer, {}),
    "electra": (BertTokenizer, {"type_vocab_size": 2, "embedding_size": 8}),
    "distilbert": (DistilBertTokenizer, {"hidden_dim": 24, "type_vocab_size": 0}),
    "albert": (BertTokenizer, {"type_vocab_size": 2, "embedding_size": 8}),
    "mpnet": (MPNetTokenizer, {}),
    "deberta-v2": (DebertaV2Tokenizer, {**DEBERTA_V3, "type_vocab_size": 0, "position_buckets": 16}),
}


def fit_word_pieces(blank):
    """The trainer numbers the pieces that continue a word in a random order, unless it is given them in advance."""
    endings = [f"##{sign}" for sign in sorted(set("".join(TEXTS).lower())) if sign.isalnum() or not sign.isascii()]
    special = sorted(blank.get_vocab(), key=blank.convert_tokens_to_ids)
    trainer = WordPieceTrainer(vocab_size=VOCAB_SIZE, special_tokens=special + endings, show_progress=False)
    blank.backend_tokenizer.train_from_iterator(TEXTS, trainer)
    return blank.backend_tokenizer.get_vocab()


def fit_sentencepiece(**options):
    """SentencePiece gives the same model every time, and the Unigram trainer of `tokenizers` does not."""
    file = BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter(TEXTS), model_writer=file, vocab_size=VOCAB_SIZE, minloglevel=2, **options
    )
    return file.getvalue()


def make_tokenizer(family, folder):
    """The same in every run, as the tests' results depend on it."""
    kind = FAMILIES[family][0]
    if kind is DebertaV2Tokenizer:  # as on the Hub: a SentencePiece model, and no tokenizer.json
        ids = {"pad_id": 0, "bos_id": 1, "eos_id": 2, "unk_id": 3, "user_defined_symbols": ["[MASK]"]}
        pieces = {"pad_piece": "[PAD]", "bos_piece": "[CLS]", "eos_piece": "[SEP]", "unk_piece": "[UNK]"}
        Path(folder).mkdir(exist_ok=True)
        Path(folder, "spm.model").write_bytes(fit_sentencepiece(**ids, **pieces))
        return kind.from_pretrained(folder)
    if kind is XLMRobertaTokenizer:
        ids = {"bos_id": 0, "pad_id": 1, "eos_id": 2, "unk_id": 3, "user_defined_symbols": ["<mask>"]}
        model = SentencePieceProcessor(model_proto=fit_sentencepiece(**ids, character_coverage=1.0))
        tokenizer = kind(vocab=[(model.id_to_piece(n), model.get_score(n)) for n in range(len(model))])
    elif kind is RobertaTokenizer:
        tokenizer = kind().train_new_from_iterator(TEXTS, vocab_size=VOCAB_SIZE, show_progress=False)
    else:
        tokenizer = kind(vocab=fit_word_pieces(kind()))
    tokenizer.save_pretrained(folder)
    return tokenizer


def save_classifier(backbone, folder, labels):
    """A stock sentence-pair classifier."""
    torch.manual_seed(0)
    model = AutoModelForSequenceClassification.from_pretrained(backbone, id2label=dict(enumerate(labels)))
    model.save_pretrained(folder)
    AutoTokenizer.from_pretrained(backbone).save_pretrained(folder)
    return str(folder)


def save_backbone(family, folder):
    tokenizer = make_tokenizer(family, folder)
    config = AutoConfig.for_model(
        family,
        vocab_size=len(tokenizer),
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=24,
        max_position_embeddings=128,
        pad_token_id=tokenizer.pad_token_id,
        cls_token_id=tokenizer.cls_token_id,
        sep_token_id=tokenizer.sep_token_id,
        bos_token_id=tokenizer.cls_token_id,
        eos_token_id=tokenizer.sep_token_id,
        initializer_range=0.3,  # large, so that a wrong mask or position shows in the outputs
        **{"type_vocab_size": 1} | FAMILIES[family][1],
    )
    torch.manual_seed(0)
    AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
    return str(folder)
