# The TextGT authors' settings for Twitter with word vectors.
# The CoreNLP parses of this training set are not among the named sets, so spaCy parses it.
model: textgt
vectors: glove.840B.300d
dataset: twitter
config_overrides:
  encoder: bilstm
  num_hidden_layers: 4
  hidden_size: 50
  num_attention_heads: 1
  dropout: 0.3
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
