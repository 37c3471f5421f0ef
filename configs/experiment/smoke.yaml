# @package _global_
# Under a minute: shows that everything works, and already beats random play.
defaults:
  - override /model: tiny

budget:
  minutes: 0.2
run:
  report_seconds: 2
search:
  simulations: 16
selfplay:
  balanced_cores: null
  games: 128
replay:
  capacity: 200_000
learner:
  batch_size: 512
  reuse: 3.0
  learning_rate: 0.006
evaluator:
  share: 0.12
gate:
  round_games: 32
  max_games: 96
rating:
  count: 2
  games: 60
  anchor_games: 40
