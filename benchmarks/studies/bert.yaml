title: TextGT on BERT
seeds: [1]
settings:
  backbone: google-bert/bert-base-uncased
  num_train_epochs: 4
  per_device_train_batch_size: 16
  learning_rate: 3e-5
  select_on: last
  balanced_loss: true
datasets:
  rest14_corenlp: {num_train_epochs: 3}
  rest16:
variants:
  baseline:
    model: baseline
    published: {rest14_corenlp: 85.97, rest16: 90.10}
  TextGT:
    model: textgt
    config_overrides: {num_hidden_layers: 4}
    published: {rest14_corenlp: 87.31, rest16: 92.21}
