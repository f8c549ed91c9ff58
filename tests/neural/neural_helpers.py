import json

import pytest
import torch

from dasr.core.device import gpu_absence
from dasr.neural.hub import library

DEVICES = pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(bool(gpu_absence()), reason=str(gpu_absence())))]
)


def tiny_wav2vec2(folder, norm="group"):
    """With random weights."""
    hub, tokens = library(), ["<pad>", "<s>", "</s>", "<unk>", "|", "'", *"ABCDEFGHIJKLMNOPQRSTUVWXYZ"]
    folder.mkdir()
    (folder / "vocab.json").write_text(json.dumps({token: number for number, token in enumerate(tokens)}))
    torch.manual_seed(0)
    config = hub.Wav2Vec2Config(
        vocab_size=len(tokens),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        conv_dim=[16] * 3,
        conv_kernel=[40, 8, 4],
        conv_stride=[20, 4, 4],
        conv_bias=norm == "layer",
        num_conv_pos_embeddings=8,
        num_conv_pos_embedding_groups=2,
        feat_extract_norm=norm,
    )
    front_end = hub.Wav2Vec2FeatureExtractor(return_attention_mask=norm == "layer")
    for part in (hub.Wav2Vec2ForCTC(config), front_end, hub.Wav2Vec2CTCTokenizer(str(folder / "vocab.json"))):
        part.save_pretrained(folder)
    return folder
