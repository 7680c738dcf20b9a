title: TextGT on word vectors, by its paper's protocol, which chooses on the test set
seeds: [1, 2, 3]
settings:
  vectors: en_core_web_lg
  select_on: test
  eval_steps: 20
  save_strategy: best # A checkpoint after every evaluation would take longer than the steps between them.
datasets:
  rest14_corenlp: {recipe: textgt-rest14}
  twitter: {recipe: textgt-twitter}
variants:
  TextGT on word vectors:
    published: {rest14_corenlp: [85.17, 79.70], twitter: [76.51, 75.26]}
