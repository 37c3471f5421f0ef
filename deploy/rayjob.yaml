# A KubeRay job. It fits KubeRay's schema, but has NEVER BEEN APPLIED to a Kubernetes cluster.
# Fill in the image, and make the volume claim `uttt-zero-runs`. The image needs uttt-zero with its
# `cluster` extra, which has Ray's job server: the Dockerfile beside this file builds one.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: uttt-zero
spec:
  entrypoint: uttt-zero train experiment=cluster run.dir=/runs/cluster
  shutdownAfterJobFinishes: true
  backoffLimit: 20 # if the head is lost, a new cluster goes on from run.dir
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: {mode: token} # this Ray needs a token, which KubeRay then makes and gives each pod
    headGroupSpec:
      rayStartParams:
        num-cpus: "0" # the head runs the driver alone
      template:
        spec:
          terminationGracePeriodSeconds: 30
          containers:
            - name: head
              image: YOUR_IMAGE
              resources:
                requests: {cpu: 2, memory: 8Gi}
                limits: {cpu: 2, memory: 8Gi}
              volumeMounts:
                - {name: runs, mountPath: /runs}
          volumes:
            - name: runs
              persistentVolumeClaim: {claimName: uttt-zero-runs}
    workerGroupSpecs:
      - groupName: gpu # these need no volume, and may be pre-empted
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: YOUR_IMAGE
                env: [{name: RAY_worker_niceness, value: "0"}]
                resources:
                  requests: {cpu: 16, memory: 32Gi, nvidia.com/gpu: 1}
                  limits: {cpu: 16, memory: 32Gi, nvidia.com/gpu: 1}
