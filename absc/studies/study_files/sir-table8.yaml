title: SIR-ABSC, Table 8, fixed schedules
note: >-
  The published figures come from checkpoints chosen on the test set, and those for mams are validation scores. The
  baseline's are from Table 2.
seeds: [1, 2, 3, 4, 5]
datasets: [laptop14, rest14, twitter, mams]
settings:
  recipe: sir-paper
variants:
  baseline:
    model: baseline
    published: {laptop14: 82.1, rest14: 87.6, twitter: 75.6, mams: 84.4}
  surface, 222211110000:
    config_overrides: {distance: surface, daa: none, vdc: [2, 2, 2, 2, 1, 1, 1, 1, 0, 0, 0, 0]}
    published: {laptop14: 83.3, rest14: 88.2, twitter: 76.0, mams: 84.7}
  surface, 333222111000:
    config_overrides: {distance: surface, daa: none, vdc: [3, 3, 3, 2, 2, 2, 1, 1, 1, 0, 0, 0]}
    published: {laptop14: 82.0, rest14: 88.4, twitter: 76.5, mams: 84.7}
  surface, 444422220000:
    config_overrides: {distance: surface, daa: none, vdc: [4, 4, 4, 4, 2, 2, 2, 2, 0, 0, 0, 0]}
    published: {laptop14: 83.4, rest14: 88.4, twitter: 75.6, mams: 84.7}
  surface, 554433221100:
    config_overrides: {distance: surface, daa: none, vdc: [5, 5, 4, 4, 3, 3, 2, 2, 1, 1, 0, 0]}
    published: {laptop14: 83.1, rest14: 88.5, twitter: 75.2, mams: 84.6}
  surface, 666444222000:
    config_overrides: {distance: surface, daa: none, vdc: [6, 6, 6, 4, 4, 4, 2, 2, 2, 0, 0, 0]}
    published: {laptop14: 83.2, rest14: 87.8, twitter: 76.0, mams: 84.7}
  surface, constant:
    config_overrides: {distance: surface, daa: none, vdc: constant}
    published: {laptop14: 83.7, rest14: 88.6, twitter: 76.4, mams: 84.9}
  surface, 000011112222:
    config_overrides: {distance: surface, daa: none, vdc: [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2]}
    published: {laptop14: 83.5, rest14: 87.8, twitter: 76.9, mams: 84.7}
  surface, 000111222333:
    config_overrides: {distance: surface, daa: none, vdc: [0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3]}
    published: {laptop14: 83.5, rest14: 88.5, twitter: 75.5, mams: 84.7}
  surface, 000022224444:
    config_overrides: {distance: surface, daa: none, vdc: [0, 0, 0, 0, 2, 2, 2, 2, 4, 4, 4, 4]}
    published: {laptop14: 83.6, rest14: 87.9, twitter: 75.7, mams: 84.8}
  surface, 001122334455:
    config_overrides: {distance: surface, daa: none, vdc: [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]}
    published: {laptop14: 83.3, rest14: 88.6, twitter: 76.1, mams: 84.8}
  surface, 000222444666:
    config_overrides: {distance: surface, daa: none, vdc: [0, 0, 0, 2, 2, 2, 4, 4, 4, 6, 6, 6]}
    published: {laptop14: 83.7, rest14: 88.3, twitter: 76.6, mams: 84.7}
  syntactic, 222211110000:
    config_overrides: {daa: none, vdc: [2, 2, 2, 2, 1, 1, 1, 1, 0, 0, 0, 0]}
    published: {laptop14: 83.5, rest14: 88.1, twitter: 75.4, mams: 84.7}
  syntactic, 333222111000:
    config_overrides: {daa: none, vdc: [3, 3, 3, 2, 2, 2, 1, 1, 1, 0, 0, 0]}
    published: {laptop14: 82.6, rest14: 87.1, twitter: 76.1, mams: 84.5}
  syntactic, 444422220000:
    config_overrides: {daa: none, vdc: [4, 4, 4, 4, 2, 2, 2, 2, 0, 0, 0, 0]}
    published: {laptop14: 83.4, rest14: 87.9, twitter: 76.5, mams: 84.8}
  syntactic, 554433221100:
    config_overrides: {daa: none, vdc: [5, 5, 4, 4, 3, 3, 2, 2, 1, 1, 0, 0]}
    published: {laptop14: 83.8, rest14: 88.2, twitter: 75.3, mams: 84.6}
  syntactic, 666444222000:
    config_overrides: {daa: none, vdc: [6, 6, 6, 4, 4, 4, 2, 2, 2, 0, 0, 0]}
    published: {laptop14: 83.2, rest14: 88.2, twitter: 75.6, mams: 84.5}
  syntactic, constant:
    config_overrides: {daa: none, vdc: constant}
    published: {laptop14: 83.7, rest14: 88.9, twitter: 76.4, mams: 85.0}
  syntactic, 000011112222:
    config_overrides: {daa: none, vdc: [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2]}
    published: {laptop14: 84.1, rest14: 88.3, twitter: 77.2, mams: 84.6}
  syntactic, 000111222333:
    config_overrides: {daa: none, vdc: [0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3]}
    published: {laptop14: 83.8, rest14: 89.1, twitter: 76.7, mams: 84.7}
  syntactic, 000022224444:
    config_overrides: {daa: none, vdc: [0, 0, 0, 0, 2, 2, 2, 2, 4, 4, 4, 4]}
    published: {laptop14: 83.5, rest14: 88.9, twitter: 75.7, mams: 84.8}
  syntactic, 001122334455:
    config_overrides: {daa: none, vdc: [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]}
    published: {laptop14: 83.2, rest14: 89.3, twitter: 74.7, mams: 85.0}
  syntactic, 000222444666:
    config_overrides: {daa: none, vdc: [0, 0, 0, 2, 2, 2, 4, 4, 4, 6, 6, 6]}
    published: {laptop14: 82.5, rest14: 88.9, twitter: 76.9, mams: 84.8}
