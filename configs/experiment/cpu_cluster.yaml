# @package _global_
# A cluster without GPUs, of about 16 cores or more: docs/clusters.md.
defaults:
  - cpu
  - override /model: wide

ray:
  address: auto
search:
  simulations: 96
selfplay:
  balanced_cores: 64
replay:
  capacity: 30_000_000
  min_window: 1_000_000
learner:
  batch_size: 16_384     # so that 16 workers each have enough of it
  learning_rate: 0.01
