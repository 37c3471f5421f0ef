# move_values.py explains this study.
base: learner.batch_size=2048 learner.reuse=2
variants:
  baseline: ""
  head:
    model._target_=move_values.WithMoveValues selfplay.record=[move_values,visits]
    learner.losses.q._target_=move_values.q_loss learner.losses.q.weight=2
  head and rule:
    model._target_=move_values.WithMoveValues selfplay.record=[move_values,visits]
    learner.losses.q._target_=move_values.q_loss learner.losses.q.weight=2
    search.select._target_=move_values.ByQ
budget: {simulations: [100_000_000]}
search: own
move: 32
games: 400
