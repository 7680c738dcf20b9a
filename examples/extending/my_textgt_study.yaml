title: Which convolution?
seeds: [1, 2, 3, 4, 5]
datasets: [sample]
settings:
  model: textgt
  backbone: sentence-transformers/all-MiniLM-L6-v2
  max_steps: 20
  select_on: last
  hold_out: true
variants:
  TextGT:
  my convolution: {code: my_convolution, config_overrides: {conv: mean}}
