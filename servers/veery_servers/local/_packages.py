"""Which conda-forge packages make up the stores."""

import platform
import sys
from pathlib import Path

CHANNEL = "conda-forge"
SPECS = ("postgresql 18.*", "valkey-server 9.*")

# One package a line, as sha256sum prints them, with paths relative to the channel.
# A platform that has no such file solves SPECS when it installs.
LOCK_FILE = Path(__file__).with_name(f"{sys.platform}-{platform.machine()}.lock")
