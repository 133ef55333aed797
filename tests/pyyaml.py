"""PyYAML as an oracle. Reads a JSON list of documents, and prints a JSON list of answers.

load     each document as a typed tree, or null if PyYAML refuses it
restyle  each document, dumped again in several of PyYAML's styles
"""

import base64
import datetime
import json
import struct
import sys

import yaml


def typed(value: object) -> object:
    if value is None or isinstance(value, (bool, str)):
        return value
    if isinstance(value, int):
        return {"int": str(value)}
    if isinstance(value, float):
        return {"float": "nan" if value != value else struct.pack(">d", value).hex()}
    if isinstance(value, bytes):
        return {"binary": base64.b64encode(value).decode()}
    if isinstance(value, datetime.date):
        return {"year": value.year}
    if isinstance(value, list):
        return [typed(item) for item in value]
    if isinstance(value, dict):
        return {"map": [[typed(key), typed(item)] for key, item in value.items()]}
    raise TypeError(type(value))


def load(document: str) -> object:
    try:
        return [typed(yaml.safe_load(document))]
    except (yaml.YAMLError, ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return None


def restyle(document: str) -> list[str]:
    value = yaml.safe_load(document)
    return [
        yaml.safe_dump([value, value], default_style=style, default_flow_style=flow, width=20)
        for style, flow in [(None, False), ("'", True), ('"', False), ("|", False), (">", False)]
    ]


answer = {"load": load, "restyle": restyle}[sys.argv[1]]
json.dump([answer(document) for document in json.load(sys.stdin)], sys.stdout)
