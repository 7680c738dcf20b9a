title: What should [g] read?
seeds: [1, 2, 3, 4, 5]
datasets: [sample]
settings:
  backbone: sentence-transformers/all-MiniLM-L6-v2
  config_overrides: {vdc: increasing}
  max_steps: 20
  select_on: last
  hold_out: true
variants:
  SIR-ABSC: {model: sir}
  my mask: {model: "my_mask:TreeOrWindowSir"}
  my distance: {model: sir, processor: "my_distance:AdjectivesNear"}
