checkpoint: net          # a shipped net, a checkpoint file, or a run folder's champion
rules: null              # standard or codingame: which net `net` is; null is standard, but for a bot
to: null                 # onnx, pt2, safetensors, web, js or codingame; null goes by out's ending, else onnx
out: null                # a file or a folder; null is under exports/
overwrite: false         # replace an earlier export there
cdn: false               # for a site that needs ONNX Runtime: load it from a public CDN
book: null               # for a site: a file from `uttt-zero book`, true for the shipped one, or false; null is true for `net`
forecast: false          # for onnx and pt2: add the net's forecast as a third output
format: text             # or json
