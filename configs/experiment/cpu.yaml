# @package _global_
# An afternoon on a laptop or a workstation, without a GPU.
defaults:
  - override /model: linked

budget:
  minutes: 240
device: cpu
run:
  report_seconds: 30
search:
  simulations: 48
selfplay:
  balanced_cores: 3
  restart_share: 0.5
replay:
  capacity: 8_000_000
  min_window: 100_000
learner:
  learning_rate: 0.005
evaluator:
  simulations: 32
gate:
  margin: 50
  round_games: 128
  max_games: 1024
rating:
  count: 20
  games: 600
  anchor_games: 100
