# Settings chosen on validation data, for a backbone of base size. Add --dataset or --train_file.
model: sir-onepass
backbone: FacebookAI/roberta-base
join: 2
learning_rate: 6e-5
layer_decay: 0.87
select_on: last
