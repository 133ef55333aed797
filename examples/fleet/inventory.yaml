# Two k3s clusters. `check` and `diff` need no key. To build, use the one beside this file:
#   SOPS_AGE_KEY_FILE=example-key.txt pilotlight build inventory.yaml --all-servers -o out
config: node
secrets: secrets.sops.yaml
agent: baked

groups:
  # Roles
  control-plane: {modules: [k3s-server]}
  worker: {modules: [k3s-agent]}
  storage: {modules: [k3s-agent, nfs], vars: {POOL: storage}}

  # Environments. Staging gets k3s later, from the job that tries each new version.
  staging:
    vars:
      ENVIRONMENT: staging
      API: 10.1.0.10
      K3S_TOKEN: {secret: staging.k3s-token}
  production:
    modules: [k3s-install, hardening]
    vars:
      ENVIRONMENT: production
      API: 10.2.0.10
      K3S_TOKEN: {secret: production.k3s-token}

machines:
- {hostname: stg-cp1, groups: [control-plane, staging], vars: {IP: 10.1.0.10}, macs: [52:54:00:01:00:10]}
- {hostname: stg-w1, groups: [worker, staging], vars: {IP: 10.1.0.21}, macs: [52:54:00:01:00:21], target: ignition}
- {hostname: cp1, groups: [control-plane, production], vars: {IP: 10.2.0.10}, macs: [52:54:00:02:00:10]}
- {hostname: w1, groups: [worker, production], vars: {IP: 10.2.0.21}, macs: [52:54:00:02:00:21]}
- {hostname: w2, groups: [worker, production], vars: {IP: 10.2.0.22}, macs: [52:54:00:02:00:22]}
- {hostname: s1, groups: [storage, production], vars: {IP: 10.2.0.31}, macs: [52:54:00:02:00:31]}
