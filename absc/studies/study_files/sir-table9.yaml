title: SIR-ABSC, Table 9, the parts of DAA
note: >-
  The published figures come from checkpoints chosen on the test set, and those for mams are validation scores. For ours
  on that split, add --datasets mams --skip_test. The paper gives no schedules for BERT, which takes RoBERTa's.
seeds: [1, 2, 3, 4, 5]
datasets: [laptop14, rest14, twitter, mams]
never_select_on_test: [mams]
settings:
  recipe: sir-paper
variants:
  baseline:
    model: baseline
    published: {laptop14: [82.1, 78.9], rest14: [87.6, 81.7], twitter: [75.6, 74.5], mams: [84.4, 83.9]}
  fixed VDC:
    config_overrides: {daa: none}
    datasets: &best_increasing # each set's best increasing schedule in Table 8
      laptop14: {config_overrides: {vdc: [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2]}}
      rest14: {config_overrides: {vdc: [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]}}
      twitter: {config_overrides: {vdc: [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2]}}
      mams: {config_overrides: {vdc: [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]}}
    published: {laptop14: [84.1, 81.1], rest14: [89.3, 84.1], twitter: [77.2, 76.3], mams: [85.0, 84.6]}
  DAA without labels:
    config_overrides: {daa: no_label}
    datasets: *best_increasing
    against: fixed VDC
    published: {laptop14: [84.2, 81.3], rest14: [89.3, 84.3], twitter: [77.2, 76.0], mams: [84.8, 84.3]}
  DAA without directions:
    config_overrides: {daa: no_direction}
    datasets: *best_increasing
    against: fixed VDC
    published: {laptop14: [84.4, 81.5], rest14: [89.4, 84.3], twitter: [77.3, 76.5], mams: [84.9, 84.4]}
  DAA:
    datasets: *best_increasing
    against: fixed VDC
    published: {laptop14: [84.6, 81.8], rest14: [89.4, 84.4], twitter: [77.2, 76.3], mams: [85.2, 84.7]}
  SIR-ABSC:
    against: DAA
    published: {laptop14: [85.0, 82.1], rest14: [89.7, 84.8], twitter: [77.5, 76.4], mams: [85.4, 84.9]}
  BERT baseline:
    model: baseline
    backbone: google-bert/bert-base-uncased
    published: {laptop14: [79.2, 75.1], rest14: [85.8, 79.3], twitter: [76.4, 74.8], mams: [84.0, 82.7]}
  fixed VDC on BERT:
    backbone: google-bert/bert-base-uncased
    config_overrides: {daa: none}
    datasets: *best_increasing
    against: BERT baseline
    published: {laptop14: [80.8, 77.1], rest14: [86.7, 80.6], twitter: [77.1, 75.9], mams: [84.3, 83.1]}
  DAA without labels on BERT:
    backbone: google-bert/bert-base-uncased
    config_overrides: {daa: no_label}
    datasets: *best_increasing
    against: fixed VDC on BERT
    published: {laptop14: [81.1, 77.5], rest14: [86.9, 80.9], twitter: [77.2, 75.9], mams: [84.3, 83.2]}
  DAA without directions on BERT:
    backbone: google-bert/bert-base-uncased
    config_overrides: {daa: no_direction}
    datasets: *best_increasing
    against: fixed VDC on BERT
    published: {laptop14: [81.6, 78.2], rest14: [87.0, 81.1], twitter: [77.4, 76.1], mams: [84.4, 83.5]}
  DAA on BERT:
    backbone: google-bert/bert-base-uncased
    datasets: *best_increasing
    against: fixed VDC on BERT
    published: {laptop14: [81.8, 78.6], rest14: [87.0, 81.2], twitter: [77.6, 76.4], mams: [84.5, 83.5]}
  SIR-ABSC on BERT:
    backbone: google-bert/bert-base-uncased
    against: DAA on BERT
    published: {laptop14: [82.2, 79.1], rest14: [87.3, 81.6], twitter: [77.7, 76.6], mams: [84.7, 83.6]}
