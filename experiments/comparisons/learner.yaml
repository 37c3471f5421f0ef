# The net, and how it learns.
base: >-
  gate.enabled=false model=symmetric learner.learning_rate=0.012
variants:
  baseline: ""
  averaging over 100 steps: learner.average_steps=100
  weights not shared: model.symmetric=false
  width 192: model.width=192
  width 64: model.width=64
  reuse 1.25: learner.reuse=1.25
  rate 0.024: learner.learning_rate=0.024
  AdamW: learner.optimizer=adamw
  first recipe: model=small gate.enabled=true learner.learning_rate=0.0035
  conv: model=conv learner.learning_rate=0.0035 learner.batch_size=256 selfplay.games=32
cpu_minutes: [1.5]
seeds: [0]
baseline_seeds: [0, 1]
move: 1ms
games: 250
