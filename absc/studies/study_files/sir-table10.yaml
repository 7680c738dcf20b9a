title: SIR-ABSC, Table 10, on BERT
note: >-
  The published figures come from checkpoints chosen on the test set, but for mams.
seeds: [1, 2, 3, 4, 5]
datasets: [laptop14, rest14, twitter, mams]
settings:
  recipe: sir-paper
variants:
  BERT baseline:
    model: baseline
    backbone: google-bert/bert-base-uncased
    published: {laptop14: 79.2, rest14: 85.8, twitter: 76.4, mams: 84.0}
  SIR-ABSC on BERT:
    backbone: google-bert/bert-base-uncased
    published: {laptop14: 82.2, rest14: 87.3, twitter: 77.7, mams: 84.6}
