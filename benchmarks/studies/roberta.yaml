title: roberta-base
seeds: [1, 2, 3, 4, 5]
ars: true
settings:
  backbone: FacebookAI/roberta-base
  num_train_epochs: 4
  per_device_train_batch_size: 16
  select_on: last
  save_strategy: "no"
  bf16: true
datasets: [laptop14, rest14, twitter, mams]
variants:
  baseline:
    model: baseline
    per_device_train_batch_size: 32
    learning_rate: 3e-5
    datasets:
      laptop14:
      rest14:
      twitter: {num_train_epochs: 3, learning_rate: 3e-5}
      mams: {num_train_epochs: 3, learning_rate: 3e-5}
    published: {laptop14: 82.1, rest14: 87.6, twitter: 75.6}
  SIR-ABSC:
    model: sir
    per_device_train_batch_size: 32
    learning_rate: 3e-5
    datasets:
      laptop14:
      rest14:
      twitter: {num_train_epochs: 3, learning_rate: 3e-5}
      mams: {num_train_epochs: 3, learning_rate: 3e-5}
    published: {laptop14: 85.0, rest14: 89.7, twitter: 77.5, mams: 85.0}
  one-pass:
    model: sir-onepass
    learning_rate: 3e-5
    datasets: [laptop14, rest14]
  recommended:
    recipe: recommended
    datasets:
      laptop14:
      rest14:
      mams: {num_train_epochs: 2}
