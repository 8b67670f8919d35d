# One image for the head and the workers. From the repository's root:
#   docker build -f cluster/Dockerfile -t scoreyard:0.1.0 .
# For nodes with no GPU, add: --build-arg EXTRAS=local,postgres,s3
FROM python:3.14-slim

# Triton compiles kernels as vLLM starts. `ray up` needs rsync and ssh, and KubeRay wget.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends build-essential openssh-client procps rsync wget \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 ray

ARG EXTRAS=vllm,postgres,s3
COPY pyproject.toml constraints.txt README.md /opt/scoreyard/
COPY scoreyard /opt/scoreyard/scoreyard
# The manifests name the version of Ray that is pinned there. `ray up` calls AWS through boto3.
RUN pip install --no-cache-dir --constraint /opt/scoreyard/constraints.txt \
    "/opt/scoreyard[${EXTRAS}]" boto3

# Without these, NVIDIA's container runtime passes in neither the cards nor their driver.
ENV NVIDIA_VISIBLE_DEVICES=all \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
ENV RAY_AUTH_MODE=token \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:1/ \
    VLLM_NO_USAGE_STATS=1 \
    HF_HUB_DISABLE_TELEMETRY=1
# Weights and compiled kernels go to a volume that outlives the container.
ENV HF_HOME=/cache/huggingface \
    VLLM_CACHE_ROOT=/cache/vllm
# That sampler is built at first use with nvcc, which this image lacks.
ENV VLLM_USE_FLASHINFER_SAMPLER=0

RUN install -d -o ray /cache
USER ray
WORKDIR /home/ray
# Without this file, a Ray head asks cloud metadata addresses where it is. `ray up` writes its own.
RUN echo '{}' > ray_bootstrap_config.yaml
COPY --chown=ray jobs jobs
COPY --chown=ray configs configs
COPY --chown=ray scorers scorers
