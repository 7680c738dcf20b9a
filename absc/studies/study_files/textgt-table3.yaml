title: TextGT, Table 3, ablations
note: >-
  The published figures are single runs, each the best of hundreds of evaluations on the test set.
  Their twitter is a smaller set with CoreNLP parses.
seeds: [1, 2, 3, 4, 5]
datasets:
  rest14_corenlp: {recipe: textgt-rest14}
  laptop14_corenlp: {recipe: textgt-laptop14}
  twitter: {recipe: textgt-twitter}
variants:
  TextGT:
    published: {rest14_corenlp: [85.17, 79.70], laptop14_corenlp: [78.64, 74.91], twitter: [76.51, 75.26]}
  GIN only:
    config_overrides: {block: graph_only}
    published: {rest14_corenlp: [80.07, 72.96], laptop14_corenlp: [74.68, 70.45], twitter: [74.89, 74.15]}
  Transformer only:
    config_overrides: {block: transformer_only}
    published: {rest14_corenlp: [81.77, 74.33], laptop14_corenlp: [75.16, 70.97], twitter: [75.48, 74.44]}
  no middle layer:
    config_overrides: {block: no_middle}
    published: {rest14_corenlp: [83.82, 77.54], laptop14_corenlp: [75.63, 71.97], twitter: [76.22, 74.79]}
  GCN:
    config_overrides: {conv: gcn}
    published: {rest14_corenlp: [83.56, 76.89], laptop14_corenlp: [77.37, 73.77], twitter: [75.33, 74.09]}
  GAT:
    config_overrides: {conv: gat}
    datasets:
      rest14_corenlp:
      laptop14_corenlp:
      twitter: {config_overrides: {gat_heads: 1}} # as its Transformer layers: 4 does not divide the width of 50
    published: {rest14_corenlp: [82.13, 75.35], laptop14_corenlp: [75.63, 71.51], twitter: [75.78, 74.81]}
