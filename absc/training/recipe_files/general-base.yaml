# The recipe `general` on a backbone of base size, which needs fewer passes. It needs only --output_dir.
model: sir-onepass
backbone: intfloat/e5-base-v2
config_overrides:
  opinions: true
  requests: true
  topics: true
  topic_bias: -1.0  # favours precision, which also gives the best F1 on validation data
  g_token: none  # so it needs no parser
# Each set is gone through this many times.
mix:
  corpus_open: 1.5
  sample: 0.5
  sample_domains: 1.5
  sample_hard_cases: 1.25
max_length: 256
num_train_epochs: 1
learning_rate: 1.6e-4
layer_decay: 0.8
new_learning_rate: 1e-3
select_on: last
save_steps: 200
