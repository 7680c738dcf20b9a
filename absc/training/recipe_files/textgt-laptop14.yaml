# The TextGT authors' settings for Laptop with word vectors.
model: textgt
vectors: glove.840B.300d
dataset: laptop14_corenlp
config_overrides:
  encoder: linear
  num_hidden_layers: 5
  hidden_size: 60
  num_attention_heads: 4
  dropout: 0.4
  attention_dropout: 0.1
num_train_epochs: 50
learning_rate: 1e-3
weight_decay: 1e-4
coupled_weight_decay: true
lr_scheduler_type: constant
warmup_steps: 0
max_grad_norm: 0
balanced_loss: false
seed: 1000
