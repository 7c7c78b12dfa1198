# A Ray cluster on AWS whose head runs the rayflow gateway. From the root of the checkout:
#
#   ray up cluster.yaml
#   ray attach cluster.yaml -p 11000    # the gateway, on localhost:11000
#
# First replace the three ids that end in REPLACE. docs/operating.md has the rest.
cluster_name: rayflow
auth_mode: token
max_workers: 12
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  use_internal_ips: true

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    # It keeps its cores for the gateway and the runner. Actions that need no CPU still come here.
    resources: {CPU: 0}
    node_config: &machine
      InstanceType: m6i.xlarge
      ImageId: ami-REPLACE  # Ubuntu 24.04, or any with Python 3.11 or later and its venv module
      NetworkInterfaces:
        - DeviceIndex: 0
          AssociatePublicIpAddress: false
          SubnetId: subnet-REPLACE
          # Without a group of your own, Ray makes one that opens SSH to the world. Yours should let in
          # everything from its own members, and SSH from your network.
          Groups: [sg-REPLACE]
      BlockDeviceMappings:
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 100, Encrypted: true}
  general:
    min_workers: 0
    max_workers: 10
    resources: {CPU: 8}
    labels: {rayflow.io/group: general}
    node_config:
      <<: *machine
      InstanceType: m6i.2xlarge
  highmem:
    min_workers: 0
    max_workers: 2
    resources: {CPU: 8}
    labels: {rayflow.io/group: highmem}
    node_config:
      <<: *machine
      InstanceType: r6i.2xlarge

file_mounts:
  ~/rayflow-source: .
rsync_exclude: ["**/.git", "**/.venv", "**/.env", "**/rayflow.toml"]
rsync_filter: [.gitignore]

setup_commands:
  - python3 -c 'import ensurepip' || (sudo apt-get update -qq && sudo apt-get install -qq -y python3-venv)
  - test -x ~/venv/bin/pip || python3 -m venv ~/venv
  # By its path: the package that is called rayflow on PyPI is somebody else's.
  - ~/venv/bin/pip install --quiet "$HOME/rayflow-source[cluster,postgres,s3]"
  - grep -qs venv/bin ~/.bashrc || echo 'export PATH="$HOME/venv/bin:$PATH"' >> ~/.bashrc
head_setup_commands:
  - ~/venv/bin/pip install --quiet boto3  # for the autoscaler
worker_setup_commands: []

# By default Ray ends a spare worker process after a second, and jobs that share a node keep starting new ones.
head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n "$(ulimit -Hn)"; RAY_idle_worker_killing_time_threshold_ms=60000
    ray start --head --port=6379 --dashboard-host=127.0.0.1
    --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
  # The loop starts the gateway again when it ends, and the lock keeps a second `ray up` from adding a loop.
  - >-
    mkdir -p -m 700 ~/.rayflow && setsid -f flock -n ~/.rayflow/gateway.lock
    sh -c 'while :; do rayflow serve --ray-address auto; sleep 1; done'
    >> ~/.rayflow/gateway.log 2>&1 < /dev/null

worker_start_ray_commands:
  - ray stop
  - >-
    ulimit -n "$(ulimit -Hn)"; RAY_idle_worker_killing_time_threshold_ms=60000
    ray start --address="$RAY_HEAD_IP:6379"
