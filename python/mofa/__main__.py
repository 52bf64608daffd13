"""`python -m mofa ARGS` is `mofa ARGS`, with this Python behind %%python."""

import os
import sys

from ._binary import environment, find_binary

try:
    binary = find_binary()
    os.execve(binary, [binary, *sys.argv[1:]], environment())
except OSError as error:
    sys.exit(f"mofa: {error}")
