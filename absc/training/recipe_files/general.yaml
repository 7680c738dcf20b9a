# One model for real reviews: aspects, opinions, requests and topics. It needs only --output_dir.
# The stated terms of all its data allow commercial use.
model: sir-onepass
backbone: sentence-transformers/all-MiniLM-L6-v2
config_overrides:
  opinions: true
  requests: true
  topics: true
  topic_bias: -0.5  # favours precision, for under a point of F1 on validation data
  g_token: none  # so it needs no parser
# Each set is gone through this many times, with other questions about topics each time.
mix:
  corpus_open: 2.5
  sample: 1
  sample_domains: 2
  sample_hard_cases: 3
max_length: 256
num_train_epochs: 1
learning_rate: 4e-4
layer_decay: 0.7  # the lower layers keep what they know of other domains
new_learning_rate: 1e-3
select_on: last
save_steps: 500
