# The image for rayjob.yaml, from the root of a clone: docker build -f deploy/Dockerfile -t IMAGE .
# It has NEVER BEEN BUILT. torch's wheels bring their own CUDA libraries.
FROM python:3.12-slim
# KubeRay's health probes may call wget.
RUN apt-get update && apt-get install -y --no-install-recommends wget && rm -rf /var/lib/apt/lists/*
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY checkpoints checkpoints
COPY configs configs
COPY uttt_zero uttt_zero
RUN pip install --no-cache-dir --constraint constraints.txt '.[cluster]'
WORKDIR /
