# The machines, and what each is built from. Try these:
#   pilotlight check inventory.yaml
#   pilotlight explain inventory.yaml --server web-1
#   pilotlight build inventory.yaml --all-servers -o out
config: node

groups:
  web:
    modules: [web]

machines:
- hostname: web-1
  groups: [web]
  vars:
    PORT: "8080"
