# What each choice in the quick preset is worth.
base: experiment=quick model=gated learner.batch_size=2048 learner.reuse=2
variants:
  baseline: ""
  AdamW: learner.optimizer=adamw learner.learning_rate=0.006
  weights not shared: model.symmetric=false
  PUCT: search=puct search.simulations=32
  lambda 0.5: replay.td_lambda=0.5
  policy temperature 1: replay.policy_temperature=1 search.value_scale=0.3
  no restarts: selfplay.restart_share=0
  16 simulations: search.simulations=16 search.considered_moves=4 evaluator.simulations=8
  fast moves: search.fast_share=0.5
  reuse 4: learner.reuse=4
cpu_minutes: [1]
move: 100
games: 100
opening_plies: 4
