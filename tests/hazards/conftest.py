import pytest

from tests.deployment import APART, TOGETHER


@pytest.fixture(params=[TOGETHER, APART], ids=["together", "apart"])
def layout(request):
    return request.param
