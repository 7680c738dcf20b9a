# The recipe `general` with the sets whose terms are unclear, or forbid commercial use. It needs only --output_dir.
model: sir-onepass
backbone: sentence-transformers/all-MiniLM-L6-v2
config_overrides:
  opinions: true
  requests: true
  topics: true
  g_token: none  # so it needs no parser
# Each set is gone through this many times, with other questions about topics each time.
mix:
  corpus_open: 2
  sample: 1
  corpus_unclear: 2
  laptop14: 4
  rest14: 4
  dmaste_beauty: 1
  dmaste_electronics: 1
  dmaste_fashion: 1
  dmaste_home: 1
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
max_length: 256
num_train_epochs: 1
learning_rate: 2e-4
new_learning_rate: 1e-3
select_on: last
save_steps: 500
