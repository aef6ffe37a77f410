import shutil

import pytest
import torch
import transformers
from safetensors.torch import load_file

from qe import InputError
from qe.networks.encoder import Encoder
from qe.networks.hardware import choose_precision
from qe.networks.linear import AdaptableLinear
from qe.networks.pretrained import Pretrained
from qe.networks.transformer import Packing

CPU = torch.device("cpu")


def assert_same_states(name, layers, reference):
    sequences = [torch.randint(5, 40, (length,)) for length in (9, 3, 14)]
    ids = torch.cat(sequences)
    encoder = Encoder(Pretrained.find(str(name)), layers).eval()
    expected = torch.cat(
        [reference(s[None], output_hidden_states=True).hidden_states[layers][0] for s in sequences]
    )
    for with_gradients in (True, False):  # Each has its own attention.
        with torch.set_grad_enabled(with_gradients):
            found = encoder(ids, torch.zeros_like(ids), Packing.of([9, 3, 14], CPU))
        torch.testing.assert_close(found, expected, atol=2e-4, rtol=1e-4)


@pytest.mark.parametrize("kind", ["xlm-roberta", "roberta", "camembert", "bert"])
def test_packed_states_are_those_of_transformers(tmp_path, kind):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 24}
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=40, num_hidden_layers=3, initializer_range=0.5, **sizes
    )
    reference = transformers.AutoModel.from_config(config).eval()
    reference.save_pretrained(tmp_path)
    assert_same_states(tmp_path, 2, reference)


def test_the_real_xlm_r_gives_the_states_of_transformers():
    torch.manual_seed(0)
    name = "FacebookAI/xlm-roberta-base"
    assert_same_states(name, 4, transformers.AutoModel.from_pretrained(name).eval())


def test_weights_in_pytorchs_own_format(tiny_encoder, tmp_path):
    shutil.copy(tiny_encoder / "config.json", tmp_path)
    torch.save(load_file(tiny_encoder / "model.safetensors"), tmp_path / "pytorch_model.bin")
    assert_same_states(tmp_path, 3, transformers.AutoModel.from_pretrained(tiny_encoder).eval())


def test_another_architecture_is_refused(tmp_path):
    transformers.T5Config().save_pretrained(tmp_path)
    with pytest.raises(InputError, match="not built like XLM-R"):
        Encoder(Pretrained.find(str(tmp_path)))


def adapted_layer():
    torch.manual_seed(0)
    layer = AdaptableLinear(64, 96)
    layer.add_adapter(4)
    layer.up.data.normal_(std=0.1)
    return layer, torch.randn(7, 64, requires_grad=True)


def test_merging_an_adapter_changes_no_output():
    layer, inputs = adapted_layer()
    before = layer(inputs)
    layer.merge_adapter()
    assert layer.up is None
    torch.testing.assert_close(layer(inputs), before)


@pytest.mark.skipif(choose_precision(CPU) != torch.bfloat16, reason="the CPU has no bf16")
def test_packed_bf16_weights_give_the_outputs_and_gradients_of_fp32():
    layer, inputs = adapted_layer()

    def run():
        outputs = layer(inputs).float()
        return outputs, *torch.autograd.grad(outputs.sin().sum(), [inputs, layer.up, layer.down])

    expected = run()
    layer.weight.data = layer.weight.data.bfloat16()
    with torch.autocast("cpu"):
        torch.testing.assert_close(run(), expected, atol=0.08, rtol=0.02)
