# @package _global_
# All GPUs of this machine, in mixed precision. On a CPU, say how many processes with trainer.devices.
trainer: {devices: auto, precision: auto}
