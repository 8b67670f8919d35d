# One sweep on a cluster that ends with it. See docs/cluster.md.
#   kubectl apply -f cluster/rayjob.yaml
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: scoreyard-sweep
spec:
  entrypoint: python /home/ray/jobs/sweep.py /home/ray/jobs/checkpoints.yaml
  # Each try continues the run from the store.
  backoffLimit: 2
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 300
  rayClusterSpec:
    rayVersion: 2.61.0
    authOptions: {mode: token, secretName: scoreyard-ray}
    enableInTreeAutoscaling: true
    autoscalerOptions: {version: v2, idleTimeoutSeconds: 600}
    headGroupSpec:
      # With no CPUs to offer, it runs the driver only.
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
              resources:
                requests: {cpu: "4", memory: 16Gi}
                limits: {memory: 16Gi}
              volumeMounts: &mounts
                - {name: cache, mountPath: /cache}
                - {name: checkpoints, mountPath: /mnt/checkpoints, readOnly: true}
          volumes: &volumes
            - name: cache
              persistentVolumeClaim: {claimName: scoreyard-cache}
            - name: checkpoints
              persistentVolumeClaim: {claimName: checkpoints}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 1
        minReplicas: 1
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
