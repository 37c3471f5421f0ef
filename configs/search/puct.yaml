# AlphaZero's search: PUCT everywhere, Dirichlet noise at the root, visit counts as the target.
root: puct
select: puct             # below the root; or gumbel, or a _target_
simulations: 100
dirichlet_share: 0.25
dirichlet_alpha: 1.0
temperature: 1.0         # moves are drawn in proportion to visits^(1 / temperature); 0 is the best
temperature_plies: 16    # after this many moves, always the best
exploration: 1.25        # PUCT's constant, for values from -1 to 1
first_play_reduction: 0.15  # an unvisited move is taken to be this much worse than its parent
fast_share: 0.0          # playout-cap randomisation: moves that get a small search, and no target
fast_simulations: 16
