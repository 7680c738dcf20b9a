# The recipe `general` on a backbone of base size, which needs fewer passes. It needs only --output_dir.
model: sir-onepass
backbone: FacebookAI/roberta-base
config_overrides:
  opinions: true
  topics: true
  # Cheaper than Auto-VDC and DAA, which leaves time for more data.
  vdc: increasing
  daa: none
# Each set is gone through this many times as it is, and as often in joined reviews.
mix:
  sample_reviews: 3
  dmaste_beauty: 1.5
  dmaste_electronics: 1.25
  dmaste_fashion: 1.5
  dmaste_home: 1.5
  aste_laptop14: 2.5
  aste_rest14: 2.5
  acos_laptop: 0.5
  acos_rest16: 0.5
  memd_clothing: 0.5
  oats_courses: 0.25
  laptop14_xml: 1.25
  rest14_xml: 1.25
  mams: 0.3
  mams_acsa: 1
  cebab: 0.12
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
per_device_train_batch_size: 24
learning_rate: 7e-5
layer_decay: 0.87
new_learning_rate: 1e-3
select_on: last
save_steps: 200
