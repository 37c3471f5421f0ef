# The net, and how it learns.
base: >-
  gate.enabled=false model=symmetric learner.learning_rate=0.012 replay.td_lambda=0.75
  selfplay.restart_share=0 replay.capacity=1500000 replay.window_share=0.2
  learner.reuse=2.5 learner.hold_share=0.4 learner.batch_size=1024 replay.policy_temperature=1
  backend=fused selfplay.games=256 search.value_scale=0.25
variants:
  baseline: ""
  weights not shared: model.symmetric=false
  width 192: model.width=192
  width 64: model.width=64
  reuse 1.25: learner.reuse=1.25
  rate 0.024: learner.learning_rate=0.024
  AdamW: learner.optimizer=adamw
  first recipe: model=small gate.enabled=true gate.margin=null gate.learn=false evaluator.share=0.12 learner.learning_rate=0.0035
  conv: model=conv learner.learning_rate=0.0035 learner.batch_size=256 selfplay.games=32
cpu_minutes: [1.5]
seeds: [0]
baseline_seeds: [0, 1]
move: 1ms
games: 250
