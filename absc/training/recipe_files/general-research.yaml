# The recipe `general` with the sets whose terms are unclear, or forbid commercial use. It needs only --output_dir.
model: sir-onepass
backbone: sentence-transformers/all-MiniLM-L6-v2
config_overrides:
  opinions: true
  requests: true
  topics: true
  topic_bias: -1.0  # favours precision, which also gives the best F1 on validation data
  # A [g] token for given aspects, which counts words and so needs no parser.
  distance: surface
  vdc: increasing
  daa: none
# Each set is gone through this many times as it is, and as often in joined reviews.
mix:
  corpus_open: 0.75
  corpus_unclear: 0.75
  sample: 0.25
  sample_domains: 0.5
  sample_hard_cases: 0.75
  laptop14: 2.5
  rest14: 2.5
  rest16: 0.5
  mams: 0.25
  dmaste_beauty: 0.75
  dmaste_electronics: 0.75
  dmaste_fashion: 0.75
  dmaste_home: 0.75
  # Never learned from: other copies of sets above, and domains that the model is tested on.
  laptop14_xml: 0
  rest14_xml: 0
  dmaste_book: 0
  dmaste_grocery: 0
  oats_hotels: 0
# These mark aspects by other conventions than the corpus's, and so teach only their labels.
mix_heads:
  laptop14: classifier
  rest14: classifier
  rest16: classifier
  mams: classifier
join: 2
max_length: 256
num_train_epochs: 1
learning_rate: 3e-4
layer_decay: 0.85
new_learning_rate: 1e-3
select_on: last
save_steps: 500
