import json

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from torch.testing import assert_close

from asc_kedro.augment.settings import AugmentSettings
from asc_kedro.encoders.records import WEIGHTS
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.encoders.stage import fetch_encoder, prepare_encoders
from asc_kedro.runtime.errors import UserError
from tests.encoders.support import TILES, assert_same, embed, load, unsettled

SMALL = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "patch_size": 16}
CROPPING = {"size": {"shortest_edge": 72}, "crop_size": {"height": 64, "width": 64}}
KINDS = {
    "dinov2": ({**SMALL, "image_size": 96, "use_swiglu_ffn": True}, "Bit", CROPPING),
    "dinov2_with_registers": ({**SMALL, "image_size": 64}, "Bit", CROPPING),
    "vit": ({**SMALL, "image_size": 64, "intermediate_size": 32}, "ViT", {"size": 64}),
    "resnet": ({"hidden_sizes": [8, 16, 24, 32], "depths": [1] * 4}, "ConvNext", {"size": 64}),
}
CODE = """
import torch
from transformers import PreTrainedModel, ViTConfig
from transformers.modeling_outputs import BaseModelOutput

class Tint(PreTrainedModel):
    config_class = ViTConfig

    def __init__(self, config):
        super().__init__(config)
        self.tint = torch.nn.Parameter(torch.ones(3))
        self.post_init()

    def forward(self, pixel_values, **options):
        return BaseModelOutput(pixel_values.mean((2, 3))[:, None] * self.tint)
"""


def publish(folder, kind, **options):
    """Return the model's name, its network, and the tiles as its own processor prepares them."""
    shape, family, sizes = KINDS[kind]
    config = transformers.AutoConfig.for_model(kind, **shape)
    network = unsettled(transformers.AutoModel.from_config(config, **options))
    processor = getattr(transformers, f"{family}ImageProcessor")(**sizes)
    network.save_pretrained(folder / kind)
    processor.save_pretrained(folder / kind)
    return f"local-dir:{folder / kind}", network, processor(TILES, return_tensors="pt").pixel_values


def edit_config(folder, **changes):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | changes))


@pytest.mark.parametrize("kind", KINDS)
def test_embeddings_match_the_models_own_processor(runtime, tmp_path, kind):
    model, network, inputs = publish(tmp_path, kind)
    assert_same(embed(runtime, model), network(inputs).pooler_output.flatten(1))


def test_a_pooler_without_weights_gives_way_to_the_class_token(runtime, tmp_path):
    model, network, inputs = publish(tmp_path, "vit", add_pooling_layer=False)
    assert_same(embed(runtime, model), network(inputs).last_hidden_state[:, 0])
    assert embed(runtime, model, input_size=32).shape == (3, 32)


def test_a_block_is_read_without_its_registers(runtime, tmp_path):
    model, network, inputs = publish(tmp_path, "dinov2_with_registers")
    tokens = network.layernorm(network(inputs, output_hidden_states=True).hidden_states[2])
    expected = torch.cat([tokens[:, 0], tokens[:, 5:].mean(1)], 1)
    assert_same(embed(runtime, model, layer=2, pooling="cls_and_mean"), expected)
    with pytest.raises(UserError, match="has 3 blocks"):
        load(runtime, model, layer=4)


def test_weights_are_stored_under_the_names_that_are_published(runtime, tmp_path):
    folder = fetch_encoder(BackboneSettings(model=publish(tmp_path, "dinov2")[0]), runtime).folder
    assert_close(load_file(folder / WEIGHTS), load_file(tmp_path / "dinov2" / "model.safetensors"))


def test_missing_weights_are_never_filled_at_random(runtime, tmp_path):
    model = publish(tmp_path, "dinov2")[0]
    edit_config(tmp_path / "dinov2", num_hidden_layers=4, out_features=None, out_indices=None)
    with pytest.raises(UserError, match="weights are missing"):
        load(runtime, model)


def test_a_model_without_a_processor_asks_for_a_card(runtime, tmp_path):
    model = publish(tmp_path, "vit")[0]
    (tmp_path / "vit" / "preprocessor_config.json").unlink()
    with pytest.raises(UserError, match="write a card"):
        load(runtime, model)


def test_hibou_loads_with_its_registers_and_without_its_code(runtime, tmp_path):
    network = publish(tmp_path, "dinov2_with_registers")[1]
    code = {"AutoModel": "modeling_dinov2.Dinov2ModelWithRegisters"}
    edit_config(tmp_path / "dinov2_with_registers", model_type="dinov2", auto_map=code)
    card = tmp_path / "card.toml"
    card.write_text('like = "hibou-b"\nmodel = "local-dir:dinov2_with_registers"')
    encoder, images = load(runtime, card), 255 * torch.rand(2, 3, 224, 224)
    assert_close(encoder(images), network(encoder.normalise(images)).pooler_output)


def test_a_repositorys_code_runs_only_at_the_users_word(runtime, tmp_path, monkeypatch):
    folder = tmp_path / "vit"
    model, _, inputs = publish(tmp_path, "vit")
    (folder / "tint.py").write_text(CODE)
    save_file({"tint": (tint := torch.rand(3))}, folder / "model.safetensors")
    edit_config(folder, auto_map={"AutoModel": "tint.Tint"})
    copies = tmp_path / "modules"
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(copies))
    with pytest.raises(UserError, match="export ASC_KEDRO_TRUST_CODE="):
        load(runtime, model)
    assert not copies.exists()
    monkeypatch.setenv("ASC_KEDRO_TRUST_CODE", str(folder))
    assert_same(embed(runtime, model), inputs.mean((2, 3)) * tint)
    saved = fetch_encoder(BackboneSettings(model=model), runtime).folder
    monkeypatch.setenv("ASC_KEDRO_TRUST_CODE", "another/repository")
    with pytest.raises(UserError, match="export ASC_KEDRO_TRUST_CODE="):
        load(runtime, saved)


@pytest.mark.parametrize("kind", ["dinov2", "vit"])
def test_a_model_can_be_trained(tiled, runtime, tmp_path, kind):
    model = publish(tmp_path, kind)[0]
    settings = BackboneSettings(model=model, method="dino_asc", steps=2, batch_size=4)
    encoder = prepare_encoders(*tiled, settings, AugmentSettings(), runtime).folds["0"]
    before, after = embed(runtime, model), embed(runtime, encoder.entry.folder)
    assert 0 < (after - before).norm() < 0.1 * before.norm()
