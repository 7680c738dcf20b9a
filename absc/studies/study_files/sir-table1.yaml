title: SIR-ABSC, Table 1, the main results
note: >-
  The published figures come from checkpoints chosen on the test set, but for mams. The baseline's are from Table 2,
  where mams is a validation score. Other authors' models are left out.
seeds: [1, 2, 3, 4, 5]
datasets: [laptop14, rest14, twitter, mams]
settings:
  recipe: sir-paper
variants:
  baseline:
    model: baseline
    published: {laptop14: 82.1, rest14: 87.6, twitter: 75.6, mams: 84.4}
  SIR-ABSC:
    published: {laptop14: 85.0, rest14: 89.7, twitter: 77.5, mams: 85.0}
  BERT baseline:
    model: baseline
    backbone: google-bert/bert-base-uncased
    published: {laptop14: 79.2, rest14: 85.8, twitter: 76.4, mams: 84.0}
  SIR-ABSC on BERT:
    backbone: google-bert/bert-base-uncased
    against: BERT baseline
    published: {laptop14: 82.2, rest14: 87.3, twitter: 77.7, mams: 84.6}
