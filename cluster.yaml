# A Ray cluster on AWS: a CPU head, and spot CPU and GPU workers that come and go with the work.
# Fill in ImageId, then run `ray up cluster.yaml` from this folder. See docs/clusters.md.
cluster_name: graphstress
auth_mode: token  # `ray up` makes ~/.ray/auth_token and hands it to every node
max_workers: 12
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

head_node_type: head
# graphstress reads `resources` to learn what the cluster could start.
available_node_types:
  head:
    resources: {CPU: 0}  # it drives the run and writes the results
    node_config: &machine
      InstanceType: m6i.xlarge
      # Your region's Deep Learning Base GPU AMI (Ubuntu 22.04 or later). Ray's default is too old for Torch.
      ImageId: ami-FILL-IN
      BlockDeviceMappings:
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 150, VolumeType: gp3}}
  cpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 16}
    node_config:
      <<: *machine
      InstanceType: m6i.4xlarge
      InstanceMarketOptions: {MarketType: spot}
  gpu:
    min_workers: 0
    max_workers: 4
    resources: {CPU: 8, GPU: 1}
    node_config:
      <<: *machine
      InstanceType: g5.2xlarge
      InstanceMarketOptions: {MarketType: spot}

file_mounts:
  ~/graphstress: .
rsync_exclude: ["**/.git", "**/.venv", "**/runs"]
rsync_filter: [.gitignore]

setup_commands:
  - python3 -m pip install --quiet --upgrade --target ~/tools uv
  - test -d ~/venv || ~/tools/bin/uv venv --python 3.11 ~/venv
  - >-
    ~/tools/bin/uv pip install --python ~/venv --constraint ~/graphstress/constraints.txt
    --reinstall-package graphstress ~/graphstress 'ray[default]' boto3
  - grep -q venv/bin/activate ~/.bashrc || echo 'source ~/venv/bin/activate' >> ~/.bashrc
head_setup_commands: []

# The dashboard, which takes jobs, stays on the head's loopback; `ray dashboard` tunnels to it.
head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379
