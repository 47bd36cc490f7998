import click
import pytest

from veery_servers.cli.checks import check_settings
from veery_servers.settings import Settings


# Without a scheme the exporter would try TLS, and every span would be lost.
@pytest.mark.parametrize("endpoint", ["127.0.0.1:4317", "localhost:4317", "http://[", "http://127.0.0.1:x"])
def test_a_malformed_collector_address_is_named(endpoint):
    with pytest.raises(click.ClickException, match="VEERY_OTLP_ENDPOINT is malformed: write it as http://"):
        check_settings(Settings(port=0, otlp_endpoint=endpoint))
