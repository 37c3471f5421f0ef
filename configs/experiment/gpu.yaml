# @package _global_
# One machine with a CUDA GPU, and cores to grow its trees.
defaults:
  - override /model: large

budget:
  minutes: 60
device: cuda
search:
  simulations: 64
replay:
  capacity: 20_000_000
  min_window: 1_000_000
learner:
  batch_size: 8192
  reuse: 4.0
  learning_rate: 0.004
gate:
  round_games: 1024
  max_games: 1024
rating:
  games: 1024
  anchor_games: 100
