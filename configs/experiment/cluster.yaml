# @package _global_
# A Ray cluster that you have started, with uttt-zero installed on every node: docs/clusters.md.
defaults:
  - gpu

budget:
  minutes: 240
device: auto
ray:
  address: auto
run:
  report_seconds: 30
search:
  simulations: 256       # one learner serves every actor, so more hardware buys better games
