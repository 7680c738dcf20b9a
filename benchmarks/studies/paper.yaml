title: SIR-ABSC by the paper's protocol, which chooses on the test set
seeds: [1]
settings:
  recipe: sir-paper
  select_on: test
  eval_steps: 5
  per_device_eval_batch_size: 256
  save_strategy: best
  save_only_model: true
  bf16: true
datasets: [laptop14]
variants:
  SIR-ABSC:
    published: {laptop14: 85.0}
