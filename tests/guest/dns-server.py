"""Answers every A query on the given address with 198.51.100.7, for ten seconds."""

import os
import signal
import socket
import sys

server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
server.bind((sys.argv[1], 53))
if os.fork():
    sys.exit()
signal.alarm(10)
while True:
    query, client = server.recvfrom(512)
    question = query[12 : query.index(0, 12) + 5]
    is_a = question.endswith(b"\0\1\0\1")
    answer = b"\xc0\x0c\0\1\0\1\0\0\0\x3c\0\4" + bytes([198, 51, 100, 7]) if is_a else b""
    server.sendto(query[:2] + b"\x81\x80\0\1\0" + bytes([is_a]) + bytes(4) + question + answer, client)
