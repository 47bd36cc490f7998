"""Reads a Prometheus endpoint with Prometheus's own parser."""

from urllib.request import ProxyHandler, build_opener

from prometheus_client.parser import text_string_to_metric_families


def fetch(url):
    with build_opener(ProxyHandler({})).open(url, timeout=30) as response:
        return response.read().decode()


class Scrape:
    def __init__(self, address):
        self.text = fetch(f"http://{address}/metrics")
        self.families = list(text_string_to_metric_families(self.text))

    def samples(self, name, **labels):
        every = (sample for family in self.families for sample in family.samples)
        return [s.value for s in every if s.name == name and labels.items() <= s.labels.items()]

    def __call__(self, name, **labels):
        return sum(self.samples(name, **labels))
