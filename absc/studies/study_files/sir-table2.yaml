title: SIR-ABSC, Table 2, surface and syntactic distance
note: >-
  The published figures come from checkpoints chosen on the test set, and those for mams are validation scores. For ours
  on that split, add --datasets mams --skip_test. Each increasing and decreasing schedule is that set's best of five in
  the paper's Table 8.
seeds: [1, 2, 3, 4, 5]
datasets: [laptop14, rest14, twitter, mams]
never_select_on_test: [mams]
settings:
  recipe: sir-paper
variants:
  baseline:
    model: baseline
    published: {laptop14: [82.1, 78.9], rest14: [87.6, 81.7], twitter: [75.6, 74.5], mams: [84.4, 83.9]}
  surface, decreasing:
    config_overrides: {distance: surface, daa: none}
    datasets:
      laptop14: {config_overrides: {vdc: [4, 4, 4, 4, 2, 2, 2, 2, 0, 0, 0, 0]}}
      rest14: {config_overrides: {vdc: [5, 5, 4, 4, 3, 3, 2, 2, 1, 1, 0, 0]}}
      twitter: {config_overrides: {vdc: [3, 3, 3, 2, 2, 2, 1, 1, 1, 0, 0, 0]}}
      mams: {config_overrides: {vdc: [3, 3, 3, 2, 2, 2, 1, 1, 1, 0, 0, 0]}}
    published: {laptop14: [83.4, 80.4], rest14: [88.5, 83.2], twitter: [76.5, 75.3], mams: [84.7, 84.3]}
  surface, constant:
    config_overrides: {distance: surface, daa: none, vdc: constant}
    published: {laptop14: [83.7, 80.7], rest14: [88.6, 83.3], twitter: [76.4, 75.4], mams: [84.9, 84.4]}
  surface, increasing:
    config_overrides: {distance: surface, daa: none}
    datasets:
      laptop14: {config_overrides: {vdc: [0, 0, 0, 2, 2, 2, 4, 4, 4, 6, 6, 6]}}
      rest14: {config_overrides: {vdc: [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]}}
      twitter: {config_overrides: {vdc: [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2]}}
      mams: {config_overrides: {vdc: [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]}}
    published: {laptop14: [83.7, 80.5], rest14: [88.6, 83.2], twitter: [76.9, 76.0], mams: [84.8, 84.4]}
  syntactic, decreasing:
    config_overrides: {daa: none}
    datasets:
      laptop14: {config_overrides: {vdc: [5, 5, 4, 4, 3, 3, 2, 2, 1, 1, 0, 0]}}
      rest14: {config_overrides: {vdc: [5, 5, 4, 4, 3, 3, 2, 2, 1, 1, 0, 0]}}
      twitter: {config_overrides: {vdc: [4, 4, 4, 4, 2, 2, 2, 2, 0, 0, 0, 0]}}
      mams: {config_overrides: {vdc: [4, 4, 4, 4, 2, 2, 2, 2, 0, 0, 0, 0]}}
    against: surface, decreasing
    published: {laptop14: [83.8, 80.8], rest14: [88.2, 82.9], twitter: [76.5, 75.4], mams: [84.8, 84.3]}
  syntactic, constant:
    config_overrides: {daa: none, vdc: constant}
    against: surface, constant
    published: {laptop14: [83.9, 80.7], rest14: [88.9, 83.7], twitter: [76.4, 75.2], mams: [84.8, 84.5]}
  syntactic, increasing:
    config_overrides: {daa: none}
    datasets: &best_increasing # each set's best increasing schedule in Table 8
      laptop14: {config_overrides: {vdc: [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2]}}
      rest14: {config_overrides: {vdc: [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]}}
      twitter: {config_overrides: {vdc: [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2]}}
      mams: {config_overrides: {vdc: [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]}}
    against: surface, increasing
    published: {laptop14: [84.1, 81.1], rest14: [89.3, 84.1], twitter: [77.2, 76.3], mams: [85.0, 84.6]}
