title: SIR-ABSC, Table 4, variants of the g token
note: >-
  The published figures come from checkpoints chosen on the test set, but for mams.
seeds: [1, 2, 3, 4, 5]
datasets: [laptop14, rest14, twitter, mams]
settings:
  recipe: sir-paper
variants:
  SIR-ABSC:
    published: {laptop14: 85.0, rest14: 89.7, twitter: 77.5, mams: 85.2}
  no attention between s and g:
    config_overrides: {s_g_interaction: false}
    published: {laptop14: 84.2, rest14: 89.3, twitter: 77.2, mams: 85.0}
  g from the aspect:
    config_overrides: {g_token: aspect}
    published: {laptop14: 84.7, rest14: 89.3, twitter: 77.2, mams: 85.0}
  no g token:
    config_overrides: {g_token: none}
    published: {laptop14: 83.5, rest14: 88.3, twitter: 75.6, mams: 84.6}
