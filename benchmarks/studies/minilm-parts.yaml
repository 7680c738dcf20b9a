# The runs of minilm.yaml and more, each against the one that differs from it in a single part.
title: The parts of SIR-ABSC one by one, on MiniLM
seeds: [1, 2, 3, 4, 5]
settings:
  backbone: sentence-transformers/all-MiniLM-L6-v2
  num_train_epochs: 4
  per_device_train_batch_size: 16
  learning_rate: 1.5e-4
  select_on: last
  model: sir
datasets: [laptop14]
variants:
  surface distance:
    config_overrides: {vdc: increasing, daa: none, distance: surface}
  fixed VDC:
    config_overrides: {vdc: increasing, daa: none}
  constant VDC:
    config_overrides: {vdc: constant, daa: none}
    against: fixed VDC
  decreasing VDC:
    config_overrides: {vdc: decreasing, daa: none}
    against: fixed VDC
  DAA:
    config_overrides: {vdc: increasing}
    against: fixed VDC
  DAA without labels:
    config_overrides: {vdc: increasing, daa: no_label}
    against: DAA
  DAA without directions:
    config_overrides: {vdc: increasing, daa: no_direction}
    against: DAA
  average pooler:
    config_overrides: {vdc: increasing, daa: none, pooling: average}
    against: fixed VDC
  max pooler:
    config_overrides: {vdc: increasing, daa: none, pooling: max}
    against: fixed VDC
  Auto-VDC:
    config_overrides: {daa: none}
    against: fixed VDC
  SIR-ABSC:
    against: fixed VDC
  no attention between s and g:
    config_overrides: {s_g_interaction: false}
    against: SIR-ABSC
  g from the aspect:
    config_overrides: {g_token: aspect}
    against: SIR-ABSC
  no g token:
    config_overrides: {g_token: none}
    against: SIR-ABSC
  one-pass without g:
    model: sir-onepass
    config_overrides: {g_token: none}
    against: one-pass without g
  one-pass:
    model: sir-onepass
    against: one-pass without g
