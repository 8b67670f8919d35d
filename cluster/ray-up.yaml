# A head, and GPU workers that come and go with the work, on AWS. See docs/cluster.md.
#   ray up cluster/ray-up.yaml
cluster_name: scoreyard
max_workers: 4
idle_timeout_minutes: 10

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false
auth:
  ssh_user: ubuntu

docker:
  image: scoreyard:0.1.0  # the image of cluster/Dockerfile, under the name that you pushed it as
  container_name: scoreyard
  run_options:
    - --ulimit nofile=65536:65536
    - --volume scoreyard-cache:/cache

available_node_types:
  head:
    # With no CPUs to offer, it runs drivers only.
    resources: {CPU: 0}
    node_config:
      InstanceType: m6i.2xlarge
      # Ray's default is Ubuntu 18.04, whose NVIDIA driver is too old. docs/cluster.md fills this in.
      ImageId: &machine-image AMI_ID
      BlockDeviceMappings:
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 200}}
  gpu:
    min_workers: 0
    max_workers: 4
    resources: {}
    labels: {pool: l40s}
    node_config:
      InstanceType: g6e.2xlarge
      ImageId: *machine-image
      BlockDeviceMappings:
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 500}}
head_node_type: head

# The folder holds `ray-token`, and `env` with SCOREYARD_DATABASE_URL and any keys.
file_mounts:
  /home/ray/secrets: ~/.scoreyard/cluster

setup_commands: []
head_setup_commands: []
worker_setup_commands: []

# HOME stays as it is: `ray up` writes ~/ray_bootstrap_config.yaml there, and a head that finds that
# file asks no metadata address.
head_start_ray_commands:
  - ray stop
  - >-
    set -a && . ~/secrets/env && set +a
    && : "${SCOREYARD_DATABASE_URL:?is not set, so results would be lost with the head}"
    && RAY_AUTH_TOKEN_PATH=~/secrets/ray-token ray start --head --port=6379
    --dashboard-host=127.0.0.1 --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - >-
    set -a && . ~/secrets/env && set +a
    && RAY_AUTH_TOKEN_PATH=~/secrets/ray-token ray start --address=$RAY_HEAD_IP:6379
    --disable-usage-stats
