# @package _global_
# An afternoon on a laptop or a workstation, without a GPU.
defaults:
  - override /model: medium

budget:
  minutes: 240
device: cpu
run:
  report_seconds: 30
search:
  simulations: 64
replay:
  capacity: 8_000_000
  min_window: 100_000
learner:
  batch_size: 2048
  learning_rate: 0.004
evaluator:
  share: 0.05
  simulations: 32
gate:
  max_games: 1024
rating:
  count: 20
  games: 1000
  anchor_games: 400
