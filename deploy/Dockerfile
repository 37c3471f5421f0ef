# The image for rayjob.yaml, from the root of a clone: docker build -f deploy/Dockerfile -t IMAGE .
# It has NEVER BEEN BUILT. torch's wheels bring their own CUDA libraries,
# which need NVIDIA driver 580 or later on the nodes.
FROM python:3.12-slim
# KubeRay's health probes may call wget.
RUN apt-get update && apt-get install -y --no-install-recommends wget && rm -rf /var/lib/apt/lists/*
# Some clusters, such as GKE, mount NVIDIA's driver here and leave the image to find it.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY checkpoints checkpoints
COPY configs configs
COPY uttt_zero uttt_zero
RUN pip install --no-cache-dir --constraint constraints.txt '.[cluster]'
WORKDIR /
