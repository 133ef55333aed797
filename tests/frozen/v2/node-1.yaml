#cloud-config
hostname: node-1
runcmd:
- "[ ! -e /run/pilotlight/vendor.sh ] || sh /run/pilotlight/vendor.sh write_files deferred || trap 'exit 1' EXIT"
- systemctl --no-reload enable pilotlight-agent.service; systemctl --no-block start pilotlight-agent.service
- sh /var/lib/pilotlight/agent.sh apply || trap 'exit 1' EXIT
bootcmd:
- |-
  mkdir -p /run/pilotlight; cat >/run/pilotlight/vendor.sh <<'@END@'
  grep -qs "^$1:" /var/lib/cloud/instance/vendor*-cloud-config.txt /etc/cloud/cloud.cfg /etc/cloud/cloud.cfg.d/*.cfg || exit 0
  once=
  [ "$1" != write_files ] || once="cloud-init-per instance pilotlight-files$2"
  python=$(sed -n '1s/^#!//p' "$(command -v cloud-init)")
  $once sh -c "$python \"\$@\"" sh -c 'import os, sys
  from cloudinit import util
  key = sys.argv[1]
  configs = [util.read_conf("/var/lib/cloud/instance/vendor%s-cloud-config.txt" % n) for n in ("2", "")]
  items = util.mergemanydict(configs + [util.read_conf_with_confd("/etc/cloud/cloud.cfg")]).get(key) or []
  if key != "write_files":
      util.write_file("/run/pilotlight/vendor-" + key, util.shellify(items), 0o600)
      os.execv("/bin/sh", ["sh", "/run/pilotlight/vendor-" + key])
  from cloudinit.config.cc_write_files import write_files
  items = [item for item in items if util.is_true(item.get("defer")) == (len(sys.argv) > 2)]
  write_files(*[key, items, "root:root"][:write_files.__code__.co_argcount])' "$@"
  @END@
  sh /run/pilotlight/vendor.sh bootcmd || trap 'exit 1' EXIT
  sh /run/pilotlight/vendor.sh write_files || trap 'exit 1' EXIT
- if [ -f /etc/systemd/system/pilotlight-agent.service ] && [ ! -s /etc/systemd/system/pilotlight-agent.service ]; then rm /etc/systemd/system/pilotlight-agent.service; systemctl daemon-reload; systemctl --no-block start pilotlight-agent.service; fi
- "[ -e /var/lib/pilotlight/wait.json ] || systemd-run -q --no-block -p After=cloud-config.target sh -c 'systemctl --no-reload enable pilotlight-agent.service; systemctl --no-block start pilotlight-agent.service'"
write_files:
- path: /var/lib/pilotlight/agent.conf
  owner: root:root
  permissions: "0600"
  content: |
    PILOTLIGHT_REPORT_URL=http://127.0.0.1:8080
    PILOTLIGHT_JOIN_TOKEN=pl1.05f525a3d81f41852729be05c02f2738.329ab6170cc4dca927061dee621c153e1b22e6446d2cd8e5a1d2b7aefd35ef5c.node-1
- path: /var/lib/pilotlight/agent.sh
  owner: root:root
  permissions: "0700"
  content: |
    #!/bin/sh
    export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin
    exec pilotlight-agent "$@"
- path: /var/lib/pilotlight/steps/runcmd.sh
  owner: root:root
  permissions: "0700"
  content: |
    #!/bin/sh
    # entry {"number":1,"source":"cloud-config.yaml:2","command":"echo \"$API_TOKEN\" >/opt/got"}
    # shellcheck disable=SC2317,SC2329
    pl_key=runcmd pl_events=/run/pilotlight/runcmd.events pl_limit='' pl_marks='yes'
    if [ $# -eq 0 ]; then
      mkdir -p "${pl_events%/*}" && : >"$pl_events" || exit
      ${pl_limit:+timeout -k 3 $pl_limit} sh "$0" $$
      pl_status=$?
      read -r pl_now _ </proc/uptime
      case $pl_limit:$pl_status in ?*:124 | ?*:137)
        echo "timeout $pl_limit" >>"$pl_events"
        echo "pilotlight: $pl_key timed out after ${pl_limit}s" >&2 ;;
      esac
      echo "exit $pl_status $pl_now" >>"$pl_events"
      [ -z "$pl_marks" ] || echo "pilotlight: $pl_key entry end"
      exec awk '$1=="begin"{last=0} $1=="end"{last=$4; if(!s)s=$3} $1=="download"{d[$2]=$3} $1=="exit"&&!s&&$2!=last{s=$2}
        END{for(k in d)if(d[k]&&!s)s=d[k]+0?d[k]:1; exit s}' "$pl_events"
    fi
    pl_outer=$1
    shift
    pl_event() { IFS=' ' read -r pl_now _ </proc/uptime; echo "$1 $pl_now" >>"$pl_events"; }
    pl_begin() {
      pl_status=$?
      echo >|"$pl_events.last"
      pl_event "begin $1"
      [ -z "$pl_marks" ] || echo "pilotlight: $pl_key entry $1" >>"/proc/$pl_outer/fd/1"
      return "$pl_status"
    } 2>/dev/null
    pl_end() {
      {
        pl_status=$? pl_judged=$?
        IFS=' ' read -r pl_last <"$pl_events.last"
        [ "$pl_last" != false ] || pl_judged=0
        pl_event "end $1 $pl_judged $pl_status"
      } 2>/dev/null
      [ "$pl_judged" = 0 ] || echo "pilotlight: entry $1 exited with status $pl_status" >&2
      return "$pl_status"
    }
    # The entries
    pl_begin 1 && :
    echo "$API_TOKEN" >/opt/got
    pl_end 1 && :
- path: /var/lib/pilotlight/sealed.bin
  owner: root:root
  permissions: "0600"
  encoding: b64
  content: 6mnHQKqbg32E+zbvovzqrumZ3kZ9qd46Ags4NOzw6/f2dXgssq6qxpOxzoIkm4uQq4I3A4yaipc5WRDyekMQj8Xr3gICTzikRVue+e7fYOfcO0npPsLWoOT/EqyvgIy+Vjx7VqAzuesEp9F9VmCBfIerKblQcaIG4Y17TCfj+oAxo2vWKtyTEgwF/T46Q4Sd4C5SEP80lW33N0v7g4tJnEmX9xY1Sys=
- path: /etc/systemd/system/pilotlight-agent.service
  owner: root:root
  permissions: "0644"
  content: |
    [Unit]
    Description=pilotlight agent
    DefaultDependencies=no
    After=local-fs.target systemd-journald.socket systemd-sysext.service
    Conflicts=shutdown.target
    Before=shutdown.target
    [Service]
    Type=notify
    ExecStart=/bin/sh /var/lib/pilotlight/agent.sh run
    Restart=on-abnormal
    RemainAfterExit=yes
    KillMode=process
    TasksMax=infinity
    StandardOutput=journal+console
    SyslogIdentifier=pilotlight-agent
    [Install]
    WantedBy=multi-user.target
- path: /var/lib/pilotlight/plan.json
  owner: root:root
  permissions: "0600"
  content: |
    {
      "version": 2,
      "fail_fast": false,
      "steps": [
        {
          "name": "unseal",
          "source": "unseal",
          "timeout_seconds": 3600,
          "early": true,
          "required": true,
          "action": {
            "unseal": {
              "sha256": "0e725605ebbeaab483bcb6a9472d5a976f74c6d646db9331776f7e2b87b12b80"
            }
          }
        },
        {
          "name": "runcmd",
          "source": "runcmd",
          "timeout_seconds": 604800,
          "action": {
            "run": {
              "program": "sh",
              "arguments": [
                "/var/lib/pilotlight/steps/runcmd.sh"
              ]
            }
          }
        }
      ]
    }
- path: /var/lib/pilotlight/implied.json
  owner: root:root
  permissions: "0600"
  content: |
    {"version":1,"revision":"e34df39e959e","files":{"/var/lib/pilotlight/steps/runcmd.sh":"cloud-config.yaml:2"}}
