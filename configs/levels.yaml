# The levels of play, from the weakest up: `level:NAME` is the player given here.
# With a temperature, a move is sampled in proportion to its prior^(1 / temperature).
random: {player: random}
beginner: {player: net@0, temperature: 7.0}
easy: {player: net@0, temperature: 2.6}
medium: {player: net@0, temperature: 1.15}
strong: {player: net@0}
very-strong: {player: net@100}
expert: {player: net@2000ms}
