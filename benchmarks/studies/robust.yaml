title: Training on negated opinions, on roberta-base
seeds: [1, 2, 3, 4, 5]
ars: true
# As in roberta.yaml, so that the two studies share the runs of `recommended`.
settings:
  recipe: recommended
  num_train_epochs: 4
  per_device_train_batch_size: 16
datasets: [laptop14, rest14]
variants:
  recommended:
  negated:
    negate: 1
    # The small weight takes a set for its opinions alone, as its sentences are those of the data set.
    datasets:
      laptop14: {mix: {aste_laptop14: 0.001}}
      rest14: {mix: {aste_rest14: 0.001}}
  negated, with CEBaB:
    negate: 1
    against: negated
    # Its restaurant reviews and people's edits of them have verdicts on topics, and no spans.
    config_overrides: {topics: true}
    datasets:
      rest14: {mix: {aste_rest14: 0.001, cebab: 0.1}}
