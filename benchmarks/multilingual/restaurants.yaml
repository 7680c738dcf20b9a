# The model of `general-multilingual` with only its tagging head, on SemEval-2016's English restaurant sentences.
model: sir-onepass
backbone: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
parser: blank:xx
config_overrides: {tagger: true, g_token: none}
mix: {rest16_xml: 1}
num_train_epochs: 5
learning_rate: 1e-4
new_learning_rate: 1e-3
select_on: last
save_strategy: "no"
