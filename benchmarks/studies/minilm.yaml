title: The parts of SIR-ABSC, on MiniLM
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
  baseline:
    model: baseline
  fixed VDC:
    config_overrides: {vdc: increasing, daa: none}
  surface distance:
    config_overrides: {vdc: increasing, daa: none, distance: surface}
  DAA:
    config_overrides: {vdc: increasing}
  Auto-VDC:
    config_overrides: {daa: none}
  SIR-ABSC:
  one-pass:
    model: sir-onepass
  one-pass without g:
    model: sir-onepass
    config_overrides: {g_token: none}
