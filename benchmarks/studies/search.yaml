title: Length and rate for SIR-ABSC and its baseline, on roberta-base and validation data
seeds: [1]
settings:
  backbone: FacebookAI/roberta-base
  per_device_train_batch_size: 32
  select_on: last
  skip_test: true
  hold_out: true
  save_strategy: "no"
  bf16: true
datasets: [laptop14, rest14]
variants:
  baseline, 4 epochs at 2e-5: {model: baseline, num_train_epochs: 4, learning_rate: 2e-5}
  baseline, 4 epochs at 5e-5: {model: baseline, num_train_epochs: 4, learning_rate: 5e-5}
  baseline, 10 epochs at 2e-5: {model: baseline, num_train_epochs: 10, learning_rate: 2e-5}
  baseline, 10 epochs at 5e-5: {model: baseline, num_train_epochs: 10, learning_rate: 5e-5}
  baseline, 30 epochs at 2e-5: {model: baseline, num_train_epochs: 30, learning_rate: 2e-5}
  SIR-ABSC, 4 epochs at 2e-5: {model: sir, num_train_epochs: 4, learning_rate: 2e-5}
  SIR-ABSC, 4 epochs at 5e-5: {model: sir, num_train_epochs: 4, learning_rate: 5e-5}
  SIR-ABSC, 10 epochs at 2e-5: {model: sir, num_train_epochs: 10, learning_rate: 2e-5}
  SIR-ABSC, 10 epochs at 5e-5: {model: sir, num_train_epochs: 10, learning_rate: 5e-5}
  SIR-ABSC, 30 epochs at 2e-5: {model: sir, num_train_epochs: 30, learning_rate: 2e-5}
