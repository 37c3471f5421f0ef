player: net@200000       # a net, and its budget for each position
positions: 200           # the likeliest, for either side; mirror images count once
out: book.json
overwrite: false         # replace an earlier file there
rules: standard          # or codingame
threads: null            # that search together; null is one a core. A net that is no pattern net needs 1
device: cpu              # or cuda, mps, auto
format: text             # or json
