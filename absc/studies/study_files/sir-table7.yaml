title: SIR-ABSC, Table 7, poolers
note: >-
  The published figures come from checkpoints chosen on the test set. The schedule is the one in the table's caption,
  although its attention row repeats figures that Table 8 gives for other schedules.
seeds: [1, 2, 3, 4, 5]
datasets: [laptop14, rest14, twitter]
settings:
  recipe: sir-paper
variants:
  attention:
    config_overrides: {daa: none, vdc: [0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3]}
    published: {laptop14: [84.1, 81.1], rest14: [89.3, 84.1], twitter: [77.2, 76.3]}
  average:
    config_overrides: {daa: none, vdc: [0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3], pooling: average}
    published: {laptop14: [83.8, 80.6], rest14: [88.8, 83.5], twitter: [76.5, 75.5]}
  max:
    config_overrides: {daa: none, vdc: [0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3], pooling: max}
    published: {laptop14: [83.2, 80.0], rest14: [88.7, 83.3], twitter: [74.8, 73.7]}
