# The control plane, with its snippets from a ConfigMap. It needs the image of packaging/Containerfile,
# and a Secret named pilotlight with the keys PILOTLIGHT_JOIN_TOKEN and PILOTLIGHT_ADMIN_TOKEN.
apiVersion: v1
kind: ConfigMap
metadata: {name: pilotlight-snippets}
# Anyone who can reach the Service can read these.
data:
  10-time.yaml: |
    #cloud-config
    timezone: Etc/UTC
---
apiVersion: v1
kind: Service
metadata: {name: pilotlight}
spec:
  type: LoadBalancer
  # The inventory knows a machine by its address.
  externalTrafficPolicy: Local
  selector: {app: pilotlight}
  ports: [{name: http, port: 8080, targetPort: http}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: pilotlight}
spec:
  serviceName: pilotlight
  # SQLite takes one replica. For more, use --database postgres://….
  replicas: 1
  selector: {matchLabels: {app: pilotlight}}
  template:
    metadata: {labels: {app: pilotlight}}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: pilotlight
          image: pilotlight:0.1.0
          args: [serve, --listen, '0.0.0.0:8080', --static-dir, /static, --database, /data/pilotlight.db]
          envFrom: [{secretRef: {name: pilotlight}}]
          ports: [{name: http, containerPort: 8080}]
          livenessProbe: {httpGet: {path: /healthz, port: http}}
          # Not /readyz: machines can boot from the datasource while the database is away.
          readinessProbe: {httpGet: {path: /healthz, port: http}}
          resources:
            requests: {cpu: 100m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            # The last part of the path is the profile.
            - {name: snippets, mountPath: /static/blobs/internal/cloud-init.d/default, readOnly: true}
      volumes:
        - {name: snippets, configMap: {name: pilotlight-snippets}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 2Gi}}
