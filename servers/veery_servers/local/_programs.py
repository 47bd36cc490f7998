"""Installs the stores' programs once per machine, in a folder named after the packages."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

from ._errors import StartupError, explained
from ._packages import CHANNEL, LOCK_FILE, SPECS

WAY_AROUND = "or set VEERY_POSTGRES_URL and VEERY_REDIS_URL to servers of your own"


def cache_folder() -> Path:
    if os.geteuid() == 0:
        # Postgres then runs as another user, who cannot reach anything below /root.
        return Path("/var/cache/veery")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "veery"


def installed_programs(cache: Path) -> Path:
    """Returns the folder that holds `postgres`, `initdb` and `valkey-server`."""
    packages = LOCK_FILE.read_text() if LOCK_FILE.exists() else f"{LOCK_FILE.name} {SPECS}"
    prefix = cache / f"stores-{hashlib.sha256(packages.encode()).hexdigest()[:12]}"
    # Packages have their prefix written into them, so a finished install cannot be renamed into place.
    finished = prefix / "finished"
    with explained(f"cannot install Postgres and Valkey in {cache}", f"make it writable, {WAY_AROUND}"):
        if not finished.exists():
            cache.mkdir(mode=0o755, parents=True, exist_ok=True)
            cache.chmod(0o755)  # whatever the umask
            with open(cache / "install.lock", "w", opener=_owner_only) as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not finished.exists():
                    _install(prefix, lock.fileno())
                    finished.touch()
    return prefix / "bin"


def _owner_only(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)  # whoever can open a lock can hold it


def _install(prefix: Path, lock: int) -> None:
    print(f"Downloading Postgres and Valkey from {CHANNEL} into {prefix} (once)", file=sys.stderr, flush=True)
    if prefix.exists():
        shutil.rmtree(prefix)  # an install that was killed halfway
    # A process of its own keeps rattler's threads and memory out of the server. It shares the lock,
    # so that the next start waits for it if it outlives us.
    download = subprocess.run(
        [sys.executable, "-P", "-m", f"{__package__}._download", prefix],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        pass_fds=[lock],
        umask=0o022,
    )
    if download.returncode:
        cause = download.stderr.strip().rpartition("\n")[2] or f"exit status {download.returncode}"
        raise StartupError(
            f"cannot download Postgres and Valkey ({cause}); check the network and try again, {WAY_AROUND}"
        )
