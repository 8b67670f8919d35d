# The standing service. See docs/cluster.md.
#   kubectl apply -f cluster/rayservice.yaml
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: scoreyard
spec:
  # As serve/config.yaml, but open to the cluster's network, on the port that KubeRay expects.
  # KubeRay counts a worker as Ready only when a proxy answers on it.
  serveConfigV2: |
    proxy_location: EveryNode
    http_options: {host: 0.0.0.0, port: 8000}
    applications:
      - name: scoreyard
        route_prefix: /
        import_path: scoreyard.web.deployment:build
        args:
          models:
            small: {hosted: HuggingFaceTB/SmolLM2-135M-Instruct, gpus: 0.25}
          idle_seconds: 900
  rayClusterConfig:
    rayVersion: 2.61.0
    authOptions: {mode: token, secretName: scoreyard-ray}
    enableInTreeAutoscaling: true
    autoscalerOptions: {version: v2, idleTimeoutSeconds: 600}
    headGroupSpec:
      # With no CPUs to offer, it runs the service and its drivers only.
      rayStartParams: {num-cpus: "0"}
      template:
        spec:
          securityContext: &as-ray {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000}
          containers:
            - name: head
              image: &image scoreyard:0.1.0  # under the name that you pushed it as
              # The store's address and the endpoints' keys. Never put these in a runtime_env.
              envFrom: &secrets
                - secretRef: {name: scoreyard}
              # Or, on a machine with GPUs, Ray would offer cards that belong to other pods.
              env:
                - {name: NVIDIA_VISIBLE_DEVICES, value: void}
              ports:
                - {name: gcs-server, containerPort: 6379}
                - {name: dashboard, containerPort: 8265}
                - {name: serve, containerPort: 8000}
              resources:
                requests: {cpu: "4", memory: 16Gi}
                limits: {memory: 16Gi}
              volumeMounts: &mounts
                - {name: cache, mountPath: /cache}
          volumes: &volumes
            - name: cache
              persistentVolumeClaim: {claimName: scoreyard-cache}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            securityContext: *as-ray
            containers:
              - name: worker
                image: *image
                envFrom: *secrets
                resources:
                  limits: {cpu: "8", memory: 64Gi, nvidia.com/gpu: "1"}
                volumeMounts: *mounts
            volumes: *volumes
