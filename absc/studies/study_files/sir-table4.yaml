title: SIR-ABSC, Table 4, variants of the g token
note: >-
  The published figures come from checkpoints chosen on the test set, but for mams.
seeds: [1, 2, 3, 4, 5]
datasets: [laptop14, rest14, twitter, mams]
never_select_on_test: [mams]
settings:
  recipe: sir-paper
variants:
  SIR-ABSC:
    published: {laptop14: [85.0, 82.1], rest14: [89.7, 84.8], twitter: [77.5, 76.4], mams: [85.2, 84.8]}
  no attention between s and g:
    config_overrides: {s_g_interaction: false}
    published: {laptop14: [84.2, 81.5], rest14: [89.3, 84.1], twitter: [77.2, 76.1], mams: [85.0, 84.5]}
  g from the aspect:
    config_overrides: {g_token: aspect}
    published: {laptop14: [84.7, 81.6], rest14: [89.3, 84.3], twitter: [77.2, 76.0], mams: [85.0, 84.6]}
  no g token:
    config_overrides: {g_token: none}
    published: {laptop14: [83.5, 80.5], rest14: [88.3, 82.9], twitter: [75.6, 74.3], mams: [84.6, 84.2]}
