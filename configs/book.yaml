player: net@200000       # a net, and its budget for each position
positions: 200           # the likeliest, for either side; mirror images count once
out: book.json
overwrite: false         # replace an earlier file there
rules: standard          # or codingame
threads: null            # that search together; null is one a core, or 1 for a net that cannot share a tree
device: cpu              # or cuda, mps, auto
format: text             # or json
