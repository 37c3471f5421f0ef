# @package _global_
# The recipe of net-standard and net-codingame. It reads no clock, and by default uses one core.
defaults:
  - cpu

runtime: inline
budget:
  minutes: null
  simulations: 3_200_000_000
schedules:               # many cheap games at first, and then fewer and better ones
  search.simulations: {0: 24, 0.15: 48, 0.5: 96}
  learner.reuse: {0: 2, 0.15: 3, 0.5: 5}
  learner.batch_size: {0: 2048, 0.05: 4096, 0.3: 8192}
selfplay:
  balanced_cores: null
  games: 256
  opening_plies: 8
  restart_share: 0.6
learner:
  learning_rate: 0.007
evaluator:
  share: 0.01
rating:
  count: 8
