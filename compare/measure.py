"""Runs a command that prints JSON, and adds its seconds and its peak memory in bytes.

It is a small process of its own because a child's peak memory starts from its parent's.
"""

import json
import resource
import subprocess
import sys
import time

start = time.perf_counter()
output = subprocess.run(sys.argv[1:], check=True, stdout=subprocess.PIPE).stdout
seconds = time.perf_counter() - start
memory = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps({**json.loads(output), "seconds": seconds, "memory": memory}))
