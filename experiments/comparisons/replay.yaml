# Reanalysis and an average of the weights, against neither.
base: learner.batch_size=2048 learner.reuse=2
variants:
  baseline: ""
  reanalysis: replay.reanalyse=0.3 learner.reuse=2.86   # as many samples for each search as the baseline
  average: learner.ema=0.99
budget: {simulations: [100_000_000]}
move: 100
games: 400
