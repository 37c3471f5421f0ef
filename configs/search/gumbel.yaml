# Gumbel noise and sequential halving at the root, PUCT below it.
root: gumbel             # or puct, or a _target_
select: puct             # below the root; or gumbel, or a _target_
simulations: 32
considered_moves: 8      # root moves that enter the halving
value_scale: 0.4         # a move's logit gains value_scale * (50 + most visits) * its value
gumbel_noise: 1.0
exploration: 0.7         # PUCT's constant, for values from -1 to 1
first_play_reduction: 0.15  # an unvisited move is taken to be this much worse than its parent
fast_share: 0.0          # playout-cap randomisation: moves that get a small search, and no target
fast_simulations: 8
