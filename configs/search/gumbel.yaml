# Gumbel noise and sequential halving at the root, PUCT below it.
root: gumbel             # or puct, or a _target_
select: puct             # selection rule below the root; or gumbel, or a _target_
simulations: 32
considered_moves: 8      # root moves that enter sequential halving
value_scale: 0.4         # a move's logit gains value_scale * (50 + most visits) * its value
gumbel_noise: 1.0
exploration: 0.7         # PUCT's exploration constant, for values from -1 to 1
first_play_reduction: 0.15  # an unvisited move's value is its parent's value minus this
fast_share: 0.0          # playout-cap randomisation: fraction of moves with a small search and no training target
fast_simulations: 8
