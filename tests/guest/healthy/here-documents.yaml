#cloud-config
# Files that are written from here-documents, one of which spans entries.
# Proof: grep -qxF 'exit 1; $HOME && false' /etc/app/raw
# Proof: grep -qx 'cpus=[0-9][0-9]*' /etc/app/filled
# Proof: grep -qx second /etc/app/split
# Proof: grep -qx 3 /etc/app/sum
# Also on Flatcar.
runcmd:
  - mkdir -p /etc/app
  - |
    cat >/etc/app/raw <<'END'
    exit 1; $HOME && false
    END
    tee /etc/app/filled >/dev/null <<-END
    	cpus=$(nproc)
    	END
  - cat >/etc/app/split <<END
  - first
  - second
  - END
  - |
    python3 - <<'END' >/etc/app/sum
    print(sum(range(3)))
    END
