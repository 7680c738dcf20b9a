# What `make demo` trains: aspects, opinions, requests and topics, from the model-written sample alone.
model: sir-onepass
backbone: sentence-transformers/all-MiniLM-L6-v2
config_overrides:
  opinions: true
  requests: true
  topics: true
dataset: sample
num_train_epochs: 6
learning_rate: 2e-4
select_on: last
save_strategy: "no"
