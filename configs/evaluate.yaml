checkpoint: net          # a shipped net, a checkpoint, an ONNX file, or a run folder (uses its champion)
rules: null              # which test set: standard or codingame; null is the rules that the net was trained on
device: cpu              # or cuda, mps, auto
format: text             # or json

# @text checkpoint
