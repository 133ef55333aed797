#!/bin/bash
# Installs kind, kubectl, kustomize, yq and tilt. KIND_VERSION and its kin choose other versions.
set -euo pipefail

case $(uname -m) in
  x86_64) arch=amd64 tilt_arch=x86_64 ;;
  aarch64) arch=arm64 tilt_arch=arm64 ;;
  *) echo "ci: no downloads for $(uname -m)" >&2; exit 1 ;;
esac
kind=${KIND_VERSION:-v0.27.0}
kustomize=${KUSTOMIZE_VERSION:-v5.8.1}
yq=${YQ_VERSION:-v4.44.6}
tilt=${TILT_VERSION:-0.37.0}

fetch() { curl --fail --silent --show-error --location --retry 5 "https://$1" --output "$2"; }

# Nothing is installed until everything has arrived.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
fetch dl.k8s.io/release/stable.txt stable
fetch "dl.k8s.io/release/${KUBECTL_VERSION:-$(cat stable)}/bin/linux/$arch/kubectl" kubectl
fetch "kind.sigs.k8s.io/dl/$kind/kind-linux-$arch" kind
fetch "github.com/mikefarah/yq/releases/download/$yq/yq_linux_$arch" yq
fetch "github.com/kubernetes-sigs/kustomize/releases/download/kustomize%2F$kustomize/kustomize_${kustomize}_linux_$arch.tar.gz" kustomize.tgz
fetch "github.com/tilt-dev/tilt/releases/download/v$tilt/tilt.$tilt.linux.$tilt_arch.tar.gz" tilt.tgz
tar -xzf kustomize.tgz kustomize
tar -xzf tilt.tgz tilt
install -m 0755 -t /usr/local/bin kind kubectl kustomize yq tilt
