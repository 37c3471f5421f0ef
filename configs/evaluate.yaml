checkpoint: net          # a shipped net, a checkpoint, an ONNX file, or a run folder for its champion
rules: null              # of the test set: standard or codingame; null is the net's own
device: cpu              # or cuda, mps, auto
format: text             # or json
