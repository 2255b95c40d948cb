import pytest
import timm
import torch
from safetensors.torch import load_file, save_file
from timm.models import save_for_hf

from asc_kedro.runtime.errors import UserError
from tests.encoders.support import TILES, assert_same, embed, load, unsettled

VIT = {"img_size": 64, "reg_tokens": 2}


def publish(folder, name, arguments=None, **preprocessing):
    """Return the model's name, its network, and the tiles as timm's own transform prepares them."""
    network = unsettled(timm.create_model(name, num_classes=0, **(arguments or {})))
    network.pretrained_cfg |= {"input_size": (3, 64, 64), "mean": (0.7, 0.6, 0.5), **preprocessing}
    save_for_hf(network, folder / "model", model_args=arguments, safe_serialization=True)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    return f"local-dir:{folder / 'model'}", network, torch.stack(list(map(transform, TILES)))


@pytest.mark.parametrize(("name", "arguments"), [("test_vit", VIT), ("test_resnet", None)])
@pytest.mark.parametrize(
    ("crop_pct", "interpolation"), [(0.9, "bicubic"), (0.5, "bicubic"), (1, "bilinear")]
)
def test_embeddings_match_timms_own_transform(
    runtime, tmp_path, name, arguments, crop_pct, interpolation
):
    model, network, inputs = publish(
        tmp_path, name, arguments, crop_pct=crop_pct, interpolation=interpolation
    )
    assert_same(embed(runtime, model), network(inputs))


def test_a_folder_that_lacks_some_weights_is_refused(runtime, tmp_path):
    save_for_hf(timm.create_model("test_resnet"), tmp_path / "model", safe_serialization=True)
    model, file = f"local-dir:{tmp_path / 'model'}", tmp_path / "model/model.safetensors"
    weights = {key: weight.clone() for key, weight in load_file(file).items()}
    assert torch.equal(load(runtime, model).network.conv1[0].weight, weights.pop("conv1.0.weight"))
    save_file(weights, file)
    with pytest.raises(UserError, match=r"conv1\.0\.weight"):
        load(runtime, model)


def test_another_input_size_takes_the_whole_tile(runtime, tmp_path):
    model = publish(tmp_path, "test_resnet", crop_pct=0.9)[0]
    crops = [load(runtime, model, input_size=size).architecture.crops for size in (64, 96)]
    assert crops == ["centre", "whole"]


@pytest.mark.parametrize("layer", [None, 2])
def test_each_pooling_of_a_block_leaves_the_registers_out(runtime, tmp_path, layer):
    model, network, inputs = publish(tmp_path, "test_vit", VIT)
    network.blocks = network.blocks[:layer]
    tokens = network.forward_features(inputs)
    first, mean = tokens[:, 0], tokens[:, 3:].mean(1)
    poolings = {
        None: first,
        "cls": first,
        "mean": mean,
        "cls_and_mean": torch.cat([first, mean], 1),
    }
    for pooling, expected in poolings.items():
        assert_same(embed(runtime, model, pooling=pooling, layer=layer), expected)


def test_clams_resnet_is_cut_after_its_third_stage(runtime, tmp_path):
    model, net, inputs = publish(tmp_path, "test_resnet")
    cut = [net.conv1, net.bn1, net.act1, net.maxpool, net.layer1, net.layer2, net.layer3]
    assert_same(embed(runtime, model, layer=3), torch.nn.Sequential(*cut)(inputs).mean((2, 3)))


def test_stages_are_counted_alike_where_timm_does_not_number_the_stem(runtime, tmp_path):
    model, network, inputs = publish(tmp_path, "test_convnext")
    expected = network.stages[:3](network.stem(inputs)).mean((2, 3))
    assert_same(embed(runtime, model, layer=3), expected)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("test_resnet", {"pooling": "cls"}, "no class token"),
        ("test_vit3", {"pooling": "cls"}, "no class token"),
        ("test_resnet", {"layer": 5}, "has 4 blocks or stages"),
    ],
)
def test_what_a_network_lacks_is_refused(runtime, name, settings, message):
    with pytest.raises(UserError, match=message):
        load(runtime, name, pretrained=False, input_size=32, **settings)
