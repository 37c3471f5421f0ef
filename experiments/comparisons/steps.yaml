# Which positions are played, and which are learned from.
base: >-
  gate.enabled=false model=symmetric learner.learning_rate=0.012 replay.td_lambda=0.9
  search.simulations=16 search.considered_moves=6 search.value_scale=0.15
  selfplay.restart_share=0 replay.capacity=1500000 replay.window_share=0.2
  learner.reuse=2.5 learner.hold_share=0.4 learner.batch_size=1024 replay.policy_temperature=1
  backend=fused selfplay.games=256
variants:
  baseline: ""
  restarts: selfplay.restart_share=0.5
  lambda 1: replay.td_lambda=1.0
  window 0.5: replay.window_share=0.5
cpu_minutes: [1.5]
seeds: [0]
baseline_seeds: [0, 1]
move: 1ms
games: 250
