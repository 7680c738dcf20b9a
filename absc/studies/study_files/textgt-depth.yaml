title: TextGT, Figure 5, depth
note: The paper gives this study as a plot alone. Other authors' models are left out.
seeds: [1, 2, 3, 4, 5]
datasets:
  laptop14_corenlp: {recipe: textgt-laptop14}
sweep:
  num_hidden_layers: [2, 4, 8, 12]
variants:
  TextGT:
  GIN only:
    config_overrides: {block: graph_only}
  Transformer only:
    config_overrides: {block: transformer_only}
