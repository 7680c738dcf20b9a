title: SIR-ABSC, Table 8, fixed schedules
note: >-
  The published figures come from checkpoints chosen on the test set, and those for mams are validation scores. For ours
  on that split, add --datasets mams --skip_test. The baseline's are from Table 2.
seeds: [1, 2, 3, 4, 5]
datasets: [laptop14, rest14, twitter, mams]
never_select_on_test: [mams]
settings:
  recipe: sir-paper
variants:
  baseline:
    model: baseline
    published: {laptop14: [82.1, 78.9], rest14: [87.6, 81.7], twitter: [75.6, 74.5], mams: [84.4, 83.9]}
  surface, 222211110000:
    config_overrides: {distance: surface, daa: none, vdc: [2, 2, 2, 2, 1, 1, 1, 1, 0, 0, 0, 0]}
    published: {laptop14: [83.3, 80.2], rest14: [88.2, 82.7], twitter: [76.0, 74.8], mams: [84.7, 84.2]}
  surface, 333222111000:
    config_overrides: {distance: surface, daa: none, vdc: [3, 3, 3, 2, 2, 2, 1, 1, 1, 0, 0, 0]}
    published: {laptop14: [82.0, 78.8], rest14: [88.4, 82.8], twitter: [76.5, 75.3], mams: [84.7, 84.3]}
  surface, 444422220000:
    config_overrides: {distance: surface, daa: none, vdc: [4, 4, 4, 4, 2, 2, 2, 2, 0, 0, 0, 0]}
    published: {laptop14: [83.4, 80.4], rest14: [88.4, 83.1], twitter: [75.6, 74.4], mams: [84.7, 84.2]}
  surface, 554433221100:
    config_overrides: {distance: surface, daa: none, vdc: [5, 5, 4, 4, 3, 3, 2, 2, 1, 1, 0, 0]}
    published: {laptop14: [83.1, 79.9], rest14: [88.5, 83.2], twitter: [75.2, 73.7], mams: [84.6, 84.2]}
  surface, 666444222000:
    config_overrides: {distance: surface, daa: none, vdc: [6, 6, 6, 4, 4, 4, 2, 2, 2, 0, 0, 0]}
    published: {laptop14: [83.2, 80.0], rest14: [87.8, 82.0], twitter: [76.0, 74.8], mams: [84.7, 84.2]}
  surface, constant:
    config_overrides: {distance: surface, daa: none, vdc: constant}
    published: {laptop14: [83.7, 80.7], rest14: [88.6, 83.3], twitter: [76.4, 75.4], mams: [84.9, 84.4]}
  surface, 000011112222:
    config_overrides: {distance: surface, daa: none, vdc: [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2]}
    published: {laptop14: [83.5, 80.3], rest14: [87.8, 82.1], twitter: [76.9, 76.0], mams: [84.7, 84.3]}
  surface, 000111222333:
    config_overrides: {distance: surface, daa: none, vdc: [0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3]}
    published: {laptop14: [83.5, 80.5], rest14: [88.5, 83.2], twitter: [75.5, 74.4], mams: [84.7, 84.3]}
  surface, 000022224444:
    config_overrides: {distance: surface, daa: none, vdc: [0, 0, 0, 0, 2, 2, 2, 2, 4, 4, 4, 4]}
    published: {laptop14: [83.6, 80.4], rest14: [87.9, 82.2], twitter: [75.7, 74.4], mams: [84.8, 84.4]}
  surface, 001122334455:
    config_overrides: {distance: surface, daa: none, vdc: [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]}
    published: {laptop14: [83.3, 80.3], rest14: [88.6, 83.1], twitter: [76.1, 74.9], mams: [84.8, 84.4]}
  surface, 000222444666:
    config_overrides: {distance: surface, daa: none, vdc: [0, 0, 0, 2, 2, 2, 4, 4, 4, 6, 6, 6]}
    published: {laptop14: [83.7, 80.5], rest14: [88.3, 82.5], twitter: [76.6, 75.8], mams: [84.7, 84.2]}
  syntactic, 222211110000:
    config_overrides: {daa: none, vdc: [2, 2, 2, 2, 1, 1, 1, 1, 0, 0, 0, 0]}
    published: {laptop14: [83.5, 80.4], rest14: [88.1, 82.7], twitter: [75.4, 74.2], mams: [84.7, 84.3]}
  syntactic, 333222111000:
    config_overrides: {daa: none, vdc: [3, 3, 3, 2, 2, 2, 1, 1, 1, 0, 0, 0]}
    published: {laptop14: [82.6, 79.6], rest14: [87.1, 81.1], twitter: [76.1, 75.1], mams: [84.5, 84.0]}
  syntactic, 444422220000:
    config_overrides: {daa: none, vdc: [4, 4, 4, 4, 2, 2, 2, 2, 0, 0, 0, 0]}
    published: {laptop14: [83.4, 80.5], rest14: [87.9, 82.2], twitter: [76.5, 75.4], mams: [84.8, 84.3]}
  syntactic, 554433221100:
    config_overrides: {daa: none, vdc: [5, 5, 4, 4, 3, 3, 2, 2, 1, 1, 0, 0]}
    published: {laptop14: [83.8, 80.8], rest14: [88.2, 82.9], twitter: [75.3, 74.2], mams: [84.6, 84.1]}
  syntactic, 666444222000:
    config_overrides: {daa: none, vdc: [6, 6, 6, 4, 4, 4, 2, 2, 2, 0, 0, 0]}
    published: {laptop14: [83.2, 80.0], rest14: [88.2, 82.7], twitter: [75.6, 74.3], mams: [84.5, 84.0]}
  syntactic, constant:
    config_overrides: {daa: none, vdc: constant}
    published: {laptop14: [83.7, 80.4], rest14: [88.9, 83.7], twitter: [76.4, 75.2], mams: [85.0, 84.5]}
  syntactic, 000011112222:
    config_overrides: {daa: none, vdc: [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2]}
    published: {laptop14: [84.1, 81.1], rest14: [88.3, 82.8], twitter: [77.2, 76.3], mams: [84.6, 84.2]}
  syntactic, 000111222333:
    config_overrides: {daa: none, vdc: [0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3]}
    published: {laptop14: [83.8, 80.8], rest14: [89.1, 83.8], twitter: [76.7, 75.5], mams: [84.7, 84.3]}
  syntactic, 000022224444:
    config_overrides: {daa: none, vdc: [0, 0, 0, 0, 2, 2, 2, 2, 4, 4, 4, 4]}
    published: {laptop14: [83.5, 80.5], rest14: [88.9, 83.5], twitter: [75.7, 74.6], mams: [84.8, 84.3]}
  syntactic, 001122334455:
    config_overrides: {daa: none, vdc: [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]}
    published: {laptop14: [83.2, 80.2], rest14: [89.3, 84.1], twitter: [74.7, 75.9], mams: [85.0, 84.6]}
  syntactic, 000222444666:
    config_overrides: {daa: none, vdc: [0, 0, 0, 2, 2, 2, 4, 4, 4, 6, 6, 6]}
    published: {laptop14: [82.5, 79.4], rest14: [88.9, 83.8], twitter: [76.9, 75.9], mams: [84.8, 84.5]}
