"""Random encoders small enough to train in a test, with tokenizers fitted to the sample."""

import torch
from helpers import SAMPLE
from transformers import AutoConfig, AutoModelForMaskedLM, BertTokenizer, RobertaTokenizer, XLMRobertaTokenizer

TOKENIZERS = {
    "bert": BertTokenizer,
    "roberta": RobertaTokenizer,
    "xlm-roberta": XLMRobertaTokenizer,
    "modernbert": BertTokenizer,
}


def save_backbone(family, folder):
    texts = [*dict.fromkeys(example.text for example in SAMPLE), "< > [ ] / # _ |"]
    tokenizer = TOKENIZERS[family]().train_new_from_iterator(texts, vocab_size=700, show_progress=False)
    config = AutoConfig.for_model(
        family,
        vocab_size=len(tokenizer),
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=24,
        max_position_embeddings=128,
        type_vocab_size=2 if family == "bert" else 1,
        pad_token_id=tokenizer.pad_token_id,
        cls_token_id=tokenizer.cls_token_id,
        sep_token_id=tokenizer.sep_token_id,
        bos_token_id=tokenizer.cls_token_id,
        eos_token_id=tokenizer.sep_token_id,
        initializer_range=0.3,  # large, so that a wrong mask or position shows in the outputs
    )
    torch.manual_seed(0)
    AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
