# Does a league beat plain self-play? `uttt-zero compare league.yaml`, in a folder of your own.
base: learner.batch_size=2048 learner.reuse=2
variants:
  self-play: ""
  league: selfplay.opponents={past:0.3}
budget: {simulations: [100_000_000]}
move: 100
games: 400
