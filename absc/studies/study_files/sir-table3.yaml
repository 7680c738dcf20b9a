title: SIR-ABSC, Table 3, DAA and Auto-VDC
note: >-
  The published figures come from checkpoints chosen on the test set, and those for mams are validation scores. For ours
  on that split, add --datasets mams --skip_test.
seeds: [1, 2, 3, 4, 5]
datasets: [laptop14, rest14, twitter, mams]
never_select_on_test: [mams]
settings:
  recipe: sir-paper
variants:
  fixed VDC:
    config_overrides: {daa: none}
    datasets: &best_increasing # each set's best increasing schedule in Table 8
      laptop14: {config_overrides: {vdc: [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2]}}
      rest14: {config_overrides: {vdc: [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]}}
      twitter: {config_overrides: {vdc: [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2]}}
      mams: {config_overrides: {vdc: [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]}}
    published: {laptop14: [84.1, 81.1], rest14: [89.3, 84.1], twitter: [77.2, 76.3], mams: [85.0, 84.6]}
  DAA:
    datasets: *best_increasing
    published: {laptop14: [84.6, 81.8], rest14: [89.4, 84.4], twitter: [77.2, 76.3], mams: [85.2, 84.7]}
  Auto-VDC:
    config_overrides: {daa: none}
    published: {laptop14: [84.7, 81.9], rest14: [89.5, 84.4], twitter: [77.3, 76.2], mams: [85.2, 84.8]}
  SIR-ABSC:
    published: {laptop14: [85.0, 82.1], rest14: [89.7, 84.8], twitter: [77.5, 76.4], mams: [85.4, 84.9]}
