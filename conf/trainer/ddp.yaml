# @package _global_
# All GPUs of this machine, in mixed precision if they have bfloat16. On a CPU, give the processes in trainer.devices.
trainer: {devices: auto, precision: auto}
