# @package _global_
# Ten minutes on a laptop: what `make train` runs. The values in train.yaml are this preset's.
budget:
  minutes: 10
