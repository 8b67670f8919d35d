import pytest
import torch

from scoreyard.models.engines.linear import OneDnnLinear, use_onednn

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("shape", [(), (0,), (1,), (5,), (1, 7), (3, 1, 4)])
@torch.inference_mode()
def test_results_are_those_of_a_plain_layer(shape, bias):
    torch.manual_seed(0)
    layer = torch.nn.Linear(24, 10, bias)
    inputs = torch.randn(*shape, 24), torch.randn(*shape, 48)[..., ::2]
    expected = [layer(each) for each in inputs]
    use_onednn(layer)
    assert type(layer) is OneDnnLinear
    torch.testing.assert_close([layer(each) for each in inputs], expected)


def test_other_layers_are_left_alone():
    class Quantized(torch.nn.Linear):
        pass

    model = torch.nn.Sequential(Quantized(2, 2), torch.nn.Linear(2, 2, dtype=torch.bfloat16))
    use_onednn(model)
    assert list(map(type, model)) == [Quantized, torch.nn.Linear]
