# The recipe `general` on a backbone for some fifty languages. It needs only --output_dir.
# It learns from English alone. For another language's labels too, add a file of your own with --mix.
model: sir-onepass
backbone: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
parser: blank:xx
config_overrides:
  opinions: true
  requests: true
  topics: true
  g_token: none  # so it needs no parser
# Each set is gone through this many times, with other questions about topics each time.
mix:
  corpus_open: 1.75
  sample: 0.75
  sample_domains: 1
  sample_hard_cases: 1.5
max_length: 256
num_train_epochs: 1
learning_rate: 3e-4
layer_decay: 0.84
new_learning_rate: 1e-3
select_on: last
save_steps: 500
