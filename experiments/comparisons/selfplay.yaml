# How the games are played and turned into targets.
base: >-
  gate.enabled=false model=small learner.learning_rate=0.0035 replay.td_lambda=0.75
  selfplay.restart_share=0 replay.capacity=1500000 replay.window_share=0.2
  learner.reuse=2.5 learner.hold_share=0.4 learner.batch_size=1024 replay.policy_temperature=1
  backend=fused selfplay.games=256 ++search.value_scale=0.25
variants:
  baseline: ""
  gate on: gate.enabled=true gate.margin=null gate.learn=false evaluator.share=0.12
  16 simulations: search.simulations=16 search.considered_moves=6
  64 simulations: search.simulations=64
  PUCT, 32 simulations: search=puct search.simulations=32
  value scale 0.1: search.value_scale=0.1
  value scale 0.6: search.value_scale=0.6
  lambda 0.5: replay.td_lambda=0.5
  lambda 0.9: replay.td_lambda=0.9
cpu_minutes: [1.5]
seeds: [0]
baseline_seeds: [0, 1, 2]
move: 1ms
games: 200
