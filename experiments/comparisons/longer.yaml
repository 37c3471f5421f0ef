# The quick preset's choices at two budgets, as short runs favour whatever is cheap.
base: gate.enabled=false
variants:
  baseline: ""
  width 192: model.width=192
  policy temperature 1: replay.policy_temperature=1 search.value_scale=0.3
  AdamW: learner.optimizer=adamw learner.learning_rate=0.006
cpu_minutes: [1, 5]
seeds: [0]
baseline_seeds: [0]
move: 1ms
games: 700
