"""Types at an interactive bash on a terminal of its own.

The first argument is a JSON list of [keys, pattern] pairs. After the keys it waits for the pattern. It prints all
that the terminal showed.
"""
import json
import os
import pty
import re
import sys

pid, terminal = pty.fork()
if pid == 0:
    os.execvpe("bash", ["bash", "--norc", "--noediting", "+o", "history", "-ib"], {**os.environ, "PS1": "prompt> "})

for keys, pattern in json.loads(sys.argv[1]):
    os.write(terminal, keys.encode())
    shown = ""
    while not re.search(pattern, shown):
        text = os.read(terminal, 4096).decode()
        print(text, end="", flush=True)
        shown += text
os.close(terminal)
os.waitpid(pid, 0)
