# What clients connect to.
apiVersion: v1
kind: Service
metadata:
  name: splatcollide
spec:
  selector:
    app.kubernetes.io/name: splatcollide-proxy
  ports:
    - { name: grpc, port: 50051, appProtocol: kubernetes.io/h2c }
    - { name: http, port: 8080 }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: splatcollide-proxy
spec:
  replicas: 1 # It keeps no state, so there may be more.
  # Proxies with different lists of servers would disagree on where a session is.
  strategy: { type: Recreate }
  selector:
    matchLabels:
      app.kubernetes.io/name: splatcollide-proxy
  template:
    metadata:
      labels:
        app.kubernetes.io/name: splatcollide-proxy
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 99
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: haproxy
          image: haproxy:2.6
          resources:
            requests: { cpu: 500m, memory: 256Mi }
            limits: { memory: 512Mi }
          ports:
            - { name: grpc, containerPort: 50051 }
            - { name: http, containerPort: 8080 }
          readinessProbe:
            tcpSocket: { port: grpc }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /usr/local/etc/haproxy, readOnly: true }
      volumes:
        - name: config
          configMap: { name: proxy }
