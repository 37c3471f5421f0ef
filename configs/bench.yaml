defaults:
  - _self_
  - model: compact
  - search: gumbel

seconds: 2               # duration of each benchmark
device: auto             # cpu, cuda or mps; the CPU back ends are timed in any case
backend: auto            # back end of self-play and the learner: compiled or torch
format: text             # or json
selfplay:                # null chooses a value to suit the hardware: one thread on the CPU
  threads: null
  games: null            # games in each inference batch

# @open search.root search.select search.considered_moves search.value_scale search.gumbel_noise
# @open search.dirichlet_share search.dirichlet_alpha search.temperature search.temperature_plies
