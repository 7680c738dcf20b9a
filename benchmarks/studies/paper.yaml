title: The papers' models on pretrained encoders, by their protocol, which chooses on the test set
seeds: [1]
settings:
  select_on: test
  eval_steps: 20
  save_strategy: best # or each evaluation would write a checkpoint of over a gigabyte
datasets: [laptop14, laptop14_corenlp, rest14_corenlp]
variants:
  SIR-ABSC:
    recipe: sir-paper
    datasets: [laptop14]
    published: {laptop14: [85.0, 82.1]}
  TextGT on BERT:
    against: TextGT on BERT
    datasets:
      laptop14_corenlp: {recipe: textgt-laptop14-bert}
      rest14_corenlp: {recipe: textgt-rest14-bert}
    published: {laptop14_corenlp: [81.33, 78.71], rest14_corenlp: [87.31, 82.27]}
