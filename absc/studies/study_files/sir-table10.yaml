title: SIR-ABSC, Table 10, on BERT
note: >-
  The published figures come from checkpoints chosen on the test set, but for mams.
seeds: [1, 2, 3, 4, 5]
datasets: [laptop14, rest14, twitter, mams]
never_select_on_test: [mams]
settings:
  recipe: sir-paper
variants:
  BERT baseline:
    model: baseline
    backbone: google-bert/bert-base-uncased
    published: {laptop14: [79.2, 75.1], rest14: [85.8, 79.3], twitter: [76.4, 74.8], mams: [84.0, 82.7]}
  SIR-ABSC on BERT:
    backbone: google-bert/bert-base-uncased
    published: {laptop14: [82.2, 79.1], rest14: [87.3, 81.6], twitter: [77.7, 76.6], mams: [84.6, 83.3]}
