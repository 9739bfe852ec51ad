# Gates a canary before it gets any traffic. The agent's image holds Python 3.15, chaosbench and, in its working
# directory, chaosbench.yaml. In the Rollout, make this the first step:
#
#   steps:
#     - analysis:
#         templates: [{templateName: chaosbench-gate}]
#         args: [{name: image, value: "my-agent:1.4.0"}]
#     - setWeight: 5
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: chaosbench-gate
spec:
  args:
    - name: image
  metrics:
    - name: gate
      failureLimit: 0
      provider:
        # A job's exit code can only pass or fail, so inconclusive (3) fails the analysis.
        job:
          spec:
            backoffLimit: 0 # a retry would give a bad agent another chance to be lucky
            activeDeadlineSeconds: 3600
            template:
              spec:
                restartPolicy: Never
                containers:
                  - name: gate
                    image: "{{args.image}}"
                    command: [chaosbench, gate]
                    # The gate stops once its verdict is settled. If the budget runs out first, it is inconclusive.
                    args: [--at, "0.1", --max-usd, "20", --out, /results/gate]
                    envFrom:
                      - secretRef: {name: chaosbench, optional: true} # the model's key, CHAOSBENCH_WEBHOOK
                    volumeMounts:
                      - {name: results, mountPath: /results}
                volumes:
                  - {name: results, emptyDir: {}}
