title: TextGT, Table 2, Rest16
note: >-
  The published figures are single runs, each the best of hundreds of evaluations on the test set.
  The authors give no settings for this set, so these are their Restaurant ones, on spaCy's parses. The BERT baseline's
  figure is other authors', and here it trains as TextGT's BERT does.
seeds: [1, 2, 3, 4, 5]
datasets: [rest16]
variants:
  BERT baseline:
    model: baseline
    backbone: google-bert/bert-base-uncased
    num_train_epochs: 15
    learning_rate: 2e-5
    lr_scheduler_type: constant
    warmup_steps: 0
    max_grad_norm: 0
    balanced_loss: true
    published: {rest16: [90.10, 74.16]}
  TextGT on BERT:
    recipe: textgt-rest16-bert
    published: {rest16: [92.21, 81.48]}
