# pilotlight build examples/cluster.yaml --all-servers -o out
spec:
  provider:
    name: hetzner
    config:
      cluster_name: shop
      region: fsn1
      cloudInit:
        path: ./web
      server:
        - name: web-1
        - name: web-2
          "#internal-ip": 10.0.1.12
          "#cloud.d": monitoring:ceph-osd
