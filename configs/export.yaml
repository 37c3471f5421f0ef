checkpoint: net          # a shipped net, a checkpoint file, or a run folder's champion
rules: null              # standard or codingame: which net `net` is; null is standard
to: null                 # onnx, pt2, safetensors or web; null goes by the ending of out, else onnx
out: null                # a file or a folder; null is under exports/
overwrite: false         # replace an earlier export there
cdn: false               # for web: load the runtime from a public CDN, and leave it out of the site
format: text             # or json
