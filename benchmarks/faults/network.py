"""Two zones, each a network namespace, on a bridge in the run's own namespace.

None has a name or a way out, and they end with the run.
"""

import contextlib
import subprocess

CLIENTS, STORES = "10.0.0.1", "10.0.0.2"


def _ip(words, inside=()):
    subprocess.run([*inside, "ip", *words.split()], check=True)


class Zone:
    def __init__(self, number, pid):
        self.address = f"10.0.0.{10 + number}"
        #: Comes before a command that is to run in the zone.
        self.inside = ["nsenter", "--net", f"--target={pid}"]
        _ip(f"link add zone{number} up master switch type veth peer name eth0 netns {pid}")
        for words in (f"address add {self.address}/24 dev eth0", "link set eth0 up", "link set lo up"):
            _ip(words, self.inside)

    @contextlib.contextmanager
    def cut_from(self, *addresses):
        """Its packets go to a card that is not there, so they vanish and no error says so."""
        for address in addresses:
            _ip(f"neighbour replace {address} lladdr 02:00:00:00:00:00 dev eth0", self.inside)
        yield
        for address in addresses:
            _ip(f"neighbour delete {address} dev eth0", self.inside)


@contextlib.contextmanager
def zones():
    _ip("link set lo up")
    _ip("link add switch up address 02:00:00:00:00:01 type bridge")
    for address in (CLIENTS, STORES):
        _ip(f"address add {address}/24 dev switch")
    with contextlib.ExitStack() as stack:
        made = []
        for number in range(2):
            command = ["unshare", "--net", "sh", "-c", "echo; exec cat"]
            holder = stack.enter_context(
                subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            )
            holder.stdout.readline()
            made.append(Zone(number, holder.pid))
        yield made
