title: TextGT, Table 1, the main results
note: >-
  The published figures are single runs, each the best of hundreds of evaluations on the test set.
  Their twitter is a smaller set with CoreNLP parses. The BERT baseline's figures are other authors', and here it trains
  as TextGT's BERT does. Other authors' models are left out.
seeds: [1, 2, 3, 4, 5]
datasets: [rest14_corenlp, laptop14_corenlp, twitter]
variants:
  BERT baseline:
    model: baseline
    backbone: google-bert/bert-base-uncased
    num_train_epochs: 15
    learning_rate: 2e-5
    lr_scheduler_type: constant
    warmup_steps: 0
    max_grad_norm: 0
    balanced_loss: true
    published: {rest14_corenlp: [85.97, 80.09], laptop14_corenlp: [79.91, 76.00], twitter: [75.92, 75.18]}
  TextGT on BERT:
    datasets:
      rest14_corenlp: {recipe: textgt-rest14-bert}
      laptop14_corenlp: {recipe: textgt-laptop14-bert}
      twitter: {recipe: textgt-twitter-bert}
    published: {rest14_corenlp: [87.31, 82.27], laptop14_corenlp: [81.33, 78.71], twitter: [77.70, 76.45]}
  TextGT:
    against: TextGT # the table's rivals without BERT are other authors' models
    datasets:
      rest14_corenlp: {recipe: textgt-rest14}
      laptop14_corenlp: {recipe: textgt-laptop14}
      twitter: {recipe: textgt-twitter}
    published: {rest14_corenlp: [85.17, 79.70], laptop14_corenlp: [78.64, 74.91], twitter: [76.51, 75.26]}
