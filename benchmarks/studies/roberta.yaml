title: roberta-base
seeds: [1, 2, 3, 4, 5]
ars: true
settings:
  backbone: FacebookAI/roberta-base
  num_train_epochs: 4
  per_device_train_batch_size: 16
  select_on: last
datasets:
  laptop14:
  rest14:
  twitter: {num_train_epochs: 2}
  mams: {num_train_epochs: 2, bf16: true}
variants:
  baseline:
    model: baseline
    learning_rate: 3e-5
    published: {laptop14: 82.1, rest14: 87.6, twitter: 75.6, mams: 84.4}
  SIR-ABSC:
    model: sir
    learning_rate: 3e-5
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
      twitter:
      mams: {bf16: false}
