title: TextGT on word vectors, with all the data and the last step
seeds: [1, 2, 3, 4, 5]
settings: {recipe: textgt-laptop14, vectors: en_core_web_lg, select_on: last}
datasets: [laptop14_corenlp]
variants:
  TextGT:
    published: {laptop14_corenlp: 78.64}
  GIN only:
    config_overrides: {block: graph_only}
    published: {laptop14_corenlp: 74.68}
  Transformer only:
    config_overrides: {block: transformer_only}
    published: {laptop14_corenlp: 75.16}
  no middle layer:
    config_overrides: {block: no_middle}
    published: {laptop14_corenlp: 75.63}
  GCN:
    config_overrides: {conv: gcn}
    published: {laptop14_corenlp: 77.37}
  GAT:
    config_overrides: {conv: gat}
    published: {laptop14_corenlp: 75.63}
