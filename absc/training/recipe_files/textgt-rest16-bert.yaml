# TextGT with BERT on Rest16. The authors give no settings for it, so these are their Restaurant ones.
# The CoreNLP parses of this training set are not among the named sets, so spaCy parses it.
model: textgt
backbone: google-bert/bert-base-uncased
dataset: rest16
config_overrides:
  num_hidden_layers: 4
  attention_dropout: 0.2
num_train_epochs: 15
learning_rate: 2e-5
weight_decay: 0.01
new_learning_rate: 1e-4 # The authors have 1e-3, at which the blocks collapse.
new_weight_decay: 1e-4
lr_scheduler_type: constant
warmup_steps: 0
max_grad_norm: 0
balanced_loss: true
seed: 1000
