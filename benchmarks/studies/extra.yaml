# First: absc train general-base --output_dir outputs/general-base
title: The recommended recipe, started from general-base
seeds: [1, 2, 3]
ars: true
settings:
  recipe: recommended
  backbone: outputs/general-base
  # It has met the training texts already, so it takes half the epochs at half the rate.
  num_train_epochs: 2
  learning_rate: 3e-5
  bf16: true
datasets: [laptop14, rest14]
variants:
  from general-base:
