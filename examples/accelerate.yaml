# accelerate launch --config_file examples/accelerate.yaml run_absc.py train ...
# Flags of `accelerate launch`, such as --num_processes 8, replace these values.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU  # without a GPU, `absc train` joins the processes on the CPU
num_processes: 2  # on all machines together
num_machines: 1
machine_rank: 0
rdzv_backend: static
