# AlphaZero's search: PUCT everywhere, Dirichlet noise at the root, visit counts as the target.
root: puct
select: puct             # selection rule below the root; or gumbel, or a _target_
simulations: 100
dirichlet_share: 0.25
dirichlet_alpha: 1.0
temperature: 1.0         # moves are sampled in proportion to visits^(1 / temperature); 0 plays the best move
temperature_plies: 16    # after this many plies, always play the best move
exploration: 1.25        # PUCT's exploration constant, for values from -1 to 1
first_play_reduction: 0.15  # an unvisited move's value is its parent's value minus this
fast_share: 0.0          # playout-cap randomisation: fraction of moves with a small search and no training target
fast_simulations: 16
