# The recipe `general` on a backbone for some fifty languages, without a parser. It needs only --output_dir.
# It learns from English alone. For another language's labels too, add --mix rest16_es=3 or a file of your own.
model: sir-onepass
backbone: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
parser: blank:xx
config_overrides:
  opinions: true
  topics: true
  g_token: none
# Each set is gone through this many times as it is, and as often in joined reviews.
mix:
  sample_reviews: 3
  dmaste_beauty: 2
  dmaste_electronics: 2
  dmaste_fashion: 2
  dmaste_home: 2
  aste_laptop14: 3
  aste_rest14: 3
  acos_laptop: 1
  acos_rest16: 1
  memd_clothing: 1
  oats_courses: 0.4
  laptop14_xml: 1.5
  rest14_xml: 1.5
  mams: 0.5
  mams_acsa: 1.5
  cebab: 0.2
  aware: 0.5
  # Never learned from, so that they show how the model does on a new domain.
  dmaste_book: 0
  dmaste_grocery: 0
  oats_hotels: 0
  # Other copies of sets above, whose test texts must stay out too.
  laptop14: 0
  rest14: 0
join: 2
max_length: 256
num_train_epochs: 1
learning_rate: 2e-4
new_learning_rate: 1e-3
select_on: last
save_steps: 500
