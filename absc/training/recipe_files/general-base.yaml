# The recipe `general` on a backbone of base size, which needs fewer passes. It needs only --output_dir.
model: sir-onepass
backbone: FacebookAI/roberta-base
config_overrides:
  opinions: true
  requests: true
  topics: true
  topic_bias: -0.85  # training asks about a text's own topics far more often than a user does
  g_token: none  # so it needs no parser
# Each set is gone through this many times.
mix:
  corpus_open: 1
  sample: 0.75
max_length: 256
num_train_epochs: 1
per_device_train_batch_size: 8
learning_rate: 5e-5
layer_decay: 0.9
new_learning_rate: 1e-3
select_on: last
save_steps: 200
