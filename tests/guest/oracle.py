"""Runs in the guest: real cloud-init as an oracle. Prints one answer for each case in /cases.json.

merge   each list of user-data parts, as cloud-init merges it
schema  whether `cloud-init schema` rejects each cloud-config
"""

import json
import logging
import sys

import yaml
from cloudinit import handlers, helpers
from cloudinit.config import schema
from cloudinit.handlers.cloud_config import CloudConfigPartHandler

SCHEMA = schema.get_schema()


def merge(parts: list[str]) -> object:
    handler = CloudConfigPartHandler(helpers.Paths({}))
    handler.handle_part(None, handlers.CONTENT_START, "", "", None, {})
    for part in parts:
        handler.handle_part(None, "text/cloud-config", "part", part, None, {})
    return handler.cloud_buf


def rejects(text: str) -> bool:
    try:
        schema.validate_cloudconfig_schema(yaml.safe_load(text), SCHEMA, strict=True)
    except schema.SchemaValidationError as error:
        return error.has_errors()
    except yaml.YAMLError:
        return True
    return False


logging.disable(logging.CRITICAL)
answer = {"merge": merge, "schema": rejects}[sys.argv[1]]
with open("/cases.json", encoding="utf-8") as cases:
    json.dump([answer(case) for case in json.load(cases)], sys.stdout)
