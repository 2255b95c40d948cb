import json
import shutil

import pytest
import timm
import torch
from safetensors.torch import save_file
from torch.testing import assert_close

from asc_kedro.augment.settings import AugmentSettings
from asc_kedro.encoders.libraries import library
from asc_kedro.encoders.network import TileEncoder
from asc_kedro.encoders.pathology import card_of, cards
from asc_kedro.encoders.pretrained import describe
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.encoders.stage import prepare_encoders
from asc_kedro.runtime.errors import UserError
from tests.encoders.support import embed, load, unsettled


def timm_config(name, **arguments):
    return {"architecture": name, "pretrained_cfg": {}, "model_args": arguments}


def dinov2_config(width, **more):
    return {
        "model_type": "dinov2",
        "hidden_size": width,
        "num_attention_heads": width // 64,
        **more,
    }


VIRCHOW = {"img_size": 224, "init_values": 1e-5, "mlp_ratio": 5.3375, "global_pool": ""}
REPOSITORIES = {
    "kaiko-s16": (timm_config("vit_small_patch16_224"), 384),
    "kaiko-s8": (timm_config("vit_small_patch8_224"), 384),
    "kaiko-b16": (timm_config("vit_base_patch16_224"), 768),
    "kaiko-b8": (timm_config("vit_base_patch8_224"), 768),
    "kaiko-l14": (timm_config("vit_large_patch14_reg4_dinov2"), 1024),
    "midnight": (dinov2_config(1536, use_swiglu_ffn=True), 3072),
    "lunit-dino-s16": (timm_config("vit_small_patch16_224"), 384),
    "lunit-dino-s8": (timm_config("vit_small_patch8_224"), 384),
    "uni": (timm_config("vit_large_patch16_224"), 1024),
    "uni2-h": (timm_config("vit_giant_patch14_224"), 1536),
    "conch": ({}, 512),
    "conch-1.5": ({}, 768),
    "virchow": (timm_config("vit_huge_patch14_224", **VIRCHOW), 2560),
    "virchow2": (timm_config("vit_huge_patch14_224", **VIRCHOW, reg_tokens=4), 2560),
    "h-optimus-0": (timm_config("vit_giant_patch14_reg4_dinov2"), 1536),
    "h-optimus-1": (timm_config("vit_giant_patch14_reg4_dinov2"), 1536),
    "h0-mini": (timm_config("vit_base_patch14_reg4_dinov2", mlp_ratio=5.33334), 768),
    "prov-gigapath": (timm_config("vit_giant_patch14_dinov2", patch_size=16), 1536),
    "phikon": ({"model_type": "vit"}, 768),
    "phikon-v2": (dinov2_config(1024, patch_size=16), 1024),
    "hibou-b": (dinov2_config(768, use_swiglu_ffn=True), 768),
    "hibou-l": (dinov2_config(1024, use_swiglu_ffn=True), 1024),
    "ctranspath": (timm_config("swin_tiny_patch4_window7_224"), 768),
    "clam-resnet50": ({}, 1024),
}
"""What stands in for each repository's config.json, and the width that its makers give."""


@pytest.mark.parametrize("name", cards())
def test_each_pathology_encoder_builds_and_gives_its_width(tmp_path, name):
    (config, width), card = REPOSITORIES[name], cards()[name]
    (tmp_path / "config.json").write_text(json.dumps(config))
    processor = {"image_processor_type": "BitImageProcessor"}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(processor))
    is_deep = config.get("architecture", "").startswith("vit") or card.library == "conch"
    shallow = (
        {"num_hidden_layers": 1} if "model_type" in config else {"depth": 1} if is_deep else {}
    )
    model = f"local-dir:{tmp_path}" if config else card.model
    card = card.model_copy(update={"model": model, "arguments": card.arguments | shallow})
    architecture = describe(card, BackboneSettings())
    with torch.device("meta"):
        encoder = TileEncoder(*library(architecture.library).download(architecture, card, False))
        assert encoder.eval()(torch.zeros(2, 3, 256, 256)).shape == (2, width)


def test_a_repository_finds_its_card_but_a_timm_name_does_not():
    assert card_of("hf_hub:mahmoodlab/UNI@v2").model == "hf-hub:MahmoodLab/uni@v2"
    assert card_of("UNI") == card_of("hf-hub:MahmoodLab/UNI")
    assert card_of("resnet50.tv_in1k").layer is None


@pytest.fixture
def network():
    return unsettled(timm.create_model("test_vit", img_size=32, depth=2, num_classes=0))


@pytest.fixture
def card(network, tmp_path):
    """A laboratory's card, for weights as DINO's training script saves them."""
    teacher = {f"module.backbone.{key}": weight for key, weight in network.state_dict().items()}
    torch.save({"teacher": teacher | {"head.mlp": torch.ones(1)}}, tmp_path / "ours.pth")
    (tmp_path / "ours.toml").write_text(
        'model = "test_vit"\nweights = "ours.pth"\narguments = { depth = 2 }\ninput_size = 32\n'
        'mean = [0.7, 0.6, 0.5]\nstd = [0.2, 0.2, 0.2]\npooling = "mean"\n'
    )
    return tmp_path / "ours.toml"


def rewrite(card, old, new):
    card.write_text(card.read_text().replace(old, new))


def test_a_users_card_is_followed(runtime, card, network):
    images = torch.rand(2, 3, 32, 32)
    tokens = network.forward_features((images - torch.tensor([0.7, 0.6, 0.5])[:, None, None]) / 0.2)
    assert_close(load(runtime, card)(255 * images), tokens[:, 1:].mean(1), atol=1e-4, rtol=0)


def test_a_checkpoint_may_hold_a_classifier(runtime, card, network):
    before, weights = (
        embed(runtime, card),
        network.state_dict() | {"head.weight": torch.ones(2, 64)},
    )
    save_file(weights, card.with_name("ours.safetensors"))
    rewrite(card, "ours.pth", "ours.safetensors")
    assert_close(embed(runtime, card), before)


def test_a_changed_card_or_checkpoint_makes_a_new_encoder(runtime, card, network):
    first = embed(runtime, card)
    rewrite(card, "0.7", "0.1")
    second = embed(runtime, card)
    torch.save(unsettled(network).state_dict(), card.with_name("ours.pth"))
    assert not first.allclose(second)
    assert not second.allclose(embed(runtime, card))


def test_a_saved_encoder_needs_neither_card_nor_checkpoint(runtime, card, tmp_path):
    expected = embed(runtime, card)
    (tmp_path / "saved").mkdir()
    stored = next((runtime.store / "encoders").iterdir())
    shutil.copytree(stored, tmp_path / "saved", dirs_exist_ok=True)
    card.unlink()
    card.with_name("ours.pth").unlink()
    assert_close(embed(runtime, tmp_path / "saved"), expected)
    with pytest.raises(UserError, match=r"Unset backbone\.pooling"):
        load(runtime, tmp_path / "saved", pooling="cls")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("pooling", "poling", r"ours\.toml is wrong:\n  poling"),
        ("0.7", "180", r"ours\.toml is wrong:\n  mean"),
        ('"mean"', "mean", r"ours\.toml cannot be read"),
        ("model =", 'like = "unii"\nmodel =', "like must be one of"),
        ("ours.pth", "lost.pth", r"do not exist: .*lost\.pth"),
        ("depth = 2", "depth = 1", r"Unexpected key.*blocks\.1"),
        ("depth = 2", "depth = 3", r"Missing key.*blocks\.2"),
    ],
)
def test_a_wrong_card_names_its_fault(runtime, card, old, new, message):
    rewrite(card, old, new)
    with pytest.raises(UserError, match=message):
        load(runtime, card)


@pytest.mark.parametrize(("like", "stated"), [("kaiko-s16", 1), ("midnight", 0)])
def test_a_restrictive_licence_is_stated_once(tiled, runtime, card, capsys, like, stated):
    rewrite(card, "model =", f'like = "{like}"\nmodel =')
    prepare_encoders(*tiled, BackboneSettings(model=str(card)), AugmentSettings(), runtime)
    said = capsys.readouterr().err
    assert said.count("non-commercial") == said.count("backbone.model=hibou-b") == stated
