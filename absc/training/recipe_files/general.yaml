# One model for real reviews: aspects, opinions, requests and topics. It needs only --output_dir.
# The stated terms of all its data allow commercial use.
model: sir-onepass
backbone: sentence-transformers/all-MiniLM-L6-v2
config_overrides:
  opinions: true
  requests: true
  topics: true
  topic_bias: -0.85  # training asks about a text's own topics far more often than a user does
  g_token: none  # so it needs no parser
# Each set is gone through this many times, with other questions about topics each time.
mix:
  corpus_open: 2.5
  sample: 1.25
max_length: 256
num_train_epochs: 1
learning_rate: 2e-4
new_learning_rate: 1e-3
select_on: last
save_steps: 500
