# The second half of a run, as branches of a finished `make train`: give that as fork=RUN.
base: learner.hold_share=0 learner.learning_rate=0.007 rating.count=1 rating.games=2 rating.anchor_games=2
variants:
  baseline: learner.batch_size=2048 learner.reuse=2
  larger batches: learner.batch_size=8192 learner.reuse=3
  more reuse: learner.batch_size=8192 learner.reuse=6
  more simulations: learner.batch_size=8192 learner.reuse=6 search.simulations=64
  wider window: learner.batch_size=8192 learner.reuse=6 replay.capacity=9_000_000
cpu_minutes: [4]
seeds: [0]
move: 300
games: 2000
