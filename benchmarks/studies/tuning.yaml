title: Leads for the recipe, on MiniLM and validation data
seeds: [1, 2]
settings:
  model: sir-onepass
  backbone: sentence-transformers/all-MiniLM-L6-v2
  num_train_epochs: 4
  per_device_train_batch_size: 16
  learning_rate: 1.5e-4
  select_on: last
  skip_test: true
  hold_out: true
  bf16: true
datasets: [laptop14, rest14]
variants:
  default:
  joined texts: {join: 2}
  8 epochs: {num_train_epochs: 8}
  layer-wise rates: {layer_decay: 0.75, learning_rate: 3e-4}
  label smoothing: {label_smoothing_factor: 0.1}
  weight averaging: {average_last: 3, lr_scheduler_type: constant_with_warmup}
  three sets:
    num_train_epochs: 2
    datasets:
      laptop14: {extra_data: [rest14, mams]}
      rest14: {extra_data: [laptop14, mams]}
