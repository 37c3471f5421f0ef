defaults:
  - _self_
  - model: gated
  - search: gumbel

seconds: 2               # for each part
device: auto             # cpu, cuda or mps; the CPU back ends are timed in any case
backend: auto            # of self-play and the learner: compiled or torch
format: text             # or json
selfplay:                # null sizes to the hardware: one thread on the CPU
  threads: null
  games: null            # in each batch
