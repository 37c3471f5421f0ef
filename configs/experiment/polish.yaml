# @package _global_
# A last phase of strong games, from which a net learns how often good players draw. Give it init=.
defaults:
  - cpu
  - override /search: puct

budget:
  minutes: 15
search:  # as in play: at these simulations Gumbel's choices lose far more games
  simulations: 1500
  exploration: 0.7
  dirichlet_share: 0.0
  temperature_plies: 6
selfplay:
  games: 32
  restart_share: 0.0
replay:
  capacity: 2_000_000
  window_share: 1.0
  td_lambda: 0.97
learner:
  batch_size: 1024
  learning_rate: 0.0003
rating:
  count: 1
