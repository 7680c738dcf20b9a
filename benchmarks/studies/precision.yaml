title: What training in bfloat16 does to accuracy
seeds: [1, 2, 3, 4, 5]
settings:
  model: sir-onepass
  backbone: sentence-transformers/all-MiniLM-L6-v2
  select_on: last
datasets: [laptop14]
variants:
  float32: {bf16: false}
  bfloat16: {bf16: true}
