title: Training on negated opinions, on MiniLM
seeds: [1, 2, 3, 4, 5]
ars: true
settings:
  model: sir-onepass
  backbone: sentence-transformers/all-MiniLM-L6-v2
  num_train_epochs: 4
  per_device_train_batch_size: 16
  learning_rate: 1.5e-4
  select_on: last
  # The small weight takes the set for its opinions alone, as its sentences are those of rest14.
  mix: {aste_rest14: 0.001}
datasets: [rest14]
variants:
  one-pass:
  negated: {negate: 1}
