# The recipe `general` on a backbone of base size, which needs fewer passes. It needs only --output_dir.
model: sir-onepass
backbone: intfloat/e5-base-v2
config_overrides:
  opinions: true
  requests: true
  topics: true
  g_token: none  # so it needs no parser
# Each set is gone through this many times.
mix:
  corpus_open: 1
  sample: 0.5
  sample_domains: 1
max_length: 256
num_train_epochs: 1
per_device_train_batch_size: 8
learning_rate: 8e-5
layer_decay: 0.85
new_learning_rate: 1e-3
select_on: last
save_steps: 200
