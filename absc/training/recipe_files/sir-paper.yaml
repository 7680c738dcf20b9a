# The SIR-ABSC authors' training settings. Their paper tries the rates 1e-5, 1.5e-5 and 2e-5 and does not say which won,
# so this is the one in their README. Add --dataset.
model: sir
backbone: FacebookAI/roberta-base
num_train_epochs: 30
per_device_train_batch_size: 32
train_sampling_strategy: random
max_length: 128
learning_rate: 2e-5
weight_decay: 0.01
lr_scheduler_type: constant
warmup_steps: 0
max_grad_norm: 0
