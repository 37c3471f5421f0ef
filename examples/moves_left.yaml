# moves_left.py explains this study.
base: learner.batch_size=2048 learner.reuse=2
variants:
  baseline: ""
  moves left:
    model._target_=moves_left.WithMovesLeft learner.losses.left._target_=moves_left.left_loss
    search.select._target_=moves_left.Sooner
budget: {simulations: [100_000_000]}
search: own
move: 32
games: 400
