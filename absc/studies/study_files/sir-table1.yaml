title: SIR-ABSC, Table 1, the main results
note: >-
  The published figures come from checkpoints chosen on the test set, but for mams. The baseline's are from Table 2,
  where mams is a validation score. Other authors' models are left out.
seeds: [1, 2, 3, 4, 5]
datasets: [laptop14, rest14, twitter, mams]
never_select_on_test: [mams]
settings:
  recipe: sir-paper
variants:
  baseline:
    model: baseline
    published: {laptop14: [82.1, 78.9], rest14: [87.6, 81.7], twitter: [75.6, 74.5], mams: [84.4, 83.9]}
  SIR-ABSC:
    published: {laptop14: [85.0, 82.1], rest14: [89.7, 84.8], twitter: [77.5, 76.4], mams: [85.0, 84.5]}
  BERT baseline:
    model: baseline
    backbone: google-bert/bert-base-uncased
    published: {laptop14: [79.2, 75.1], rest14: [85.8, 79.3], twitter: [76.4, 74.8], mams: [84.0, 82.7]}
  SIR-ABSC on BERT:
    backbone: google-bert/bert-base-uncased
    against: BERT baseline
    published: {laptop14: [82.2, 79.1], rest14: [87.3, 81.6], twitter: [77.7, 76.6], mams: [84.6, 83.3]}
