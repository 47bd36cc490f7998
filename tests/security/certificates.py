import itertools

import trustme


class Authority:
    """A certificate authority that keeps its files in a folder."""

    def __init__(self, folder):
        folder.mkdir()
        self._folder, self._signer, self._numbers = folder, trustme.CA(), itertools.count()
        self.ca = str(folder / "ca.pem")
        self._signer.cert_pem.write_to_path(self.ca)

    def issue(self, name="127.0.0.1"):
        """Gives the settings of a server that has a new certificate."""
        issued, stem = self._signer.issue_cert(name), self._folder / str(next(self._numbers))
        issued.cert_chain_pems[0].write_to_path(cert := f"{stem}.pem")
        issued.private_key_pem.write_to_path(key := f"{stem}.key")
        return {"tls_cert": cert, "tls_key": key, "tls_ca": self.ca}
