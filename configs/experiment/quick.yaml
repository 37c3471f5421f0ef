# @package _global_
# Ten minutes on a laptop: what `make train` runs. The other values in train.yaml are this preset's.
budget:
  minutes: 10
selfplay:
  restart_share: 0.5
learner:
  batch_size: 4096
  reuse: 3.0
