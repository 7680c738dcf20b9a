title: TextGT's depth, on word vectors
seeds: [1]
settings: {recipe: textgt-laptop14, vectors: en_core_web_lg, num_train_epochs: 30}
datasets: [laptop14_corenlp]
sweep:
  num_hidden_layers: [2, 4, 8, 12]
variants:
  TextGT:
  GIN only:
    config_overrides: {block: graph_only}
  Transformer only:
    config_overrides: {block: transformer_only}
