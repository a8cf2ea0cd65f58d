# Gives each server a lasting host name. Clients use the proxy's Service, because this one would
# scatter a session over all servers.
apiVersion: v1
kind: Service
metadata:
  name: servers
spec:
  clusterIP: None
  publishNotReadyAddresses: true # The proxy needs a server's address, ready or not.
  selector:
    app.kubernetes.io/name: splatcollide
  ports:
    - { name: grpc, port: 50051 }
    - { name: http, port: 8080 }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: splatcollide
spec:
  serviceName: servers
  replicas: 3 # haproxy.cfg names each one.
  podManagementPolicy: Parallel
  # Longer than cluster DNS caches an address, which the next pod to restart could be given.
  minReadySeconds: 40
  selector:
    matchLabels:
      app.kubernetes.io/name: splatcollide
  template:
    metadata:
      labels:
        app.kubernetes.io/name: splatcollide
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # They would add SPLATCOLLIDE_* variables.
      terminationGracePeriodSeconds: 90
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: server
          image: splatcollide
          env:
            - { name: SPLATCOLLIDE_STATE_DIR, value: /var/lib/splatcollide }
            - { name: SPLATCOLLIDE_TOKEN_FILE, value: /etc/splatcollide/tokens }
            - { name: SPLATCOLLIDE_LOG_FORMAT, value: json }
            - { name: SPLATCOLLIDE_DRAIN_DELAY, value: 5s }
            # These four follow from the limits below.
            - { name: SPLATCOLLIDE_THREADS, value: "2" }
            - { name: SPLATCOLLIDE_MAX_TOTAL_BYTES, value: 2GiB }
            - { name: SPLATCOLLIDE_MAX_SESSION_BYTES, value: 768MiB }
            - { name: SPLATCOLLIDE_MAX_BUFFERED_BYTES, value: 512MiB }
          resources:
            requests: { cpu: "2", memory: 4Gi }
            limits: { cpu: "2", memory: 4Gi }
          ports:
            - { name: grpc, containerPort: 50051 }
            - { name: http, containerPort: 8080 }
          # Saved sessions load before the ports open.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: state, mountPath: /var/lib/splatcollide }
            - { name: tokens, mountPath: /etc/splatcollide, readOnly: true }
      volumes:
        - name: tokens
          secret: { secretName: splatcollide-tokens }
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
