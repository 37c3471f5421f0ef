# @package _global_
# A last phase of strong games, from which a net learns how often good players draw. Give it init=.
defaults:
  - cpu

budget:
  minutes: 10
search:
  simulations: 600
  gumbel_noise: 0.5
selfplay:
  games: 128
  restart_share: 0.0
replay:
  capacity: 2_000_000
  window_share: 1.0
  td_lambda: 0.93
learner:
  reuse: 3.0
  learning_rate: 0.0005
rating:
  count: 1
