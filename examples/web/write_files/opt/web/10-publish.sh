#!/bin/bash
set -euo pipefail
# shellcheck source=/dev/null
source /etc/web/uplink.env
install -d -o web -g web /srv/www
echo "Served over $UPLINK from ${REGION:-somewhere}" >/srv/www/index.html
