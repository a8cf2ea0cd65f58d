# Three servers behind HAProxy; docs/operations.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: splatcollide # haproxy.cfg has it in the servers' host names.
resources:
  - kubernetes/servers.yaml
  - kubernetes/proxy.yaml
configMapGenerator:
  - name: proxy
    files:
      - haproxy.cfg
images:
  - name: splatcollide
    newName: registry.example.com/splatcollide # Where you pushed the image.
    newTag: 0.1.0
