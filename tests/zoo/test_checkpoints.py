"""Our checkpoint format, fingerprints, and finding a model by name."""

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from safetensors.numpy import save_file

import zoo_toys as toys
from sclerobench.catalog.lookup import model_card
from sclerobench.core.errors import InputError
from sclerobench.core.provenance import ModelInfo, TrainingData
from sclerobench.zoo import checkpoints
from sclerobench.zoo.configs import fingerprint
from sclerobench.zoo.sources import cached_weights, checkpoint_source, file_source, trained_source

TENSORS = arrays(st.sampled_from(["f4", "f2", "i8"]), array_shapes(min_dims=0, max_side=3))


@given(st.dictionaries(st.text("ab.", min_size=1), TENSORS, min_size=1, max_size=3), st.text())
def test_a_round_trip_loses_nothing_and_new_information_keeps_the_hash(toy_folder, tensors, name):
    path = toy_folder / "trip.safetensors"
    turned = {key: tensor.T for key, tensor in tensors.items()}
    info = ModelInfo(name, trained_on=(TrainingData("set", images=("a",), specimens=(name,)),))
    checkpoints.write_checkpoint(path, turned, info, [name])
    written = checkpoints.read_info(path)
    checkpoints.write_with_info(path, path, msgspec.structs.replace(info, threshold=0.4))
    assert checkpoints.read_info(path) == msgspec.structs.replace(written, threshold=0.4)
    assert written.trained_on == info.trained_on
    assert checkpoints.read_classes(path) == (name,)
    np.testing.assert_equal(checkpoints.read_tensors(path), turned)


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        (None, "does not name its model"),
        ({"sclerobench": '{"version": 2, "other": 1}'}, "format 2"),
        ({"sclerobench": '{"version": 1}'}, "damaged"),
    ],
)
def test_a_file_that_is_not_ours_or_not_of_this_version_is_refused(tmp_path, metadata, message):
    save_file({"w": np.ones(1)}, tmp_path / "x.safetensors", metadata)
    with pytest.raises(InputError, match=message):
        checkpoint_source(tmp_path / "x.safetensors")


def test_changed_weights_never_share_cached_predictions(detector, tmp_path):
    data = bytearray(detector.read_bytes())
    data[-2] ^= 1
    (tmp_path / "changed.safetensors").write_bytes(data)
    changed = checkpoint_source(tmp_path / "changed.safetensors")
    assert changed.cache_key != checkpoint_source(detector).cache_key


def test_a_fingerprint_follows_bases_and_ignores_prose(cards):
    card = toys.add_card(cards, "child", "_base_ = ['parent.py', 'mmdet::a/b.py']")
    seen = []
    for text in ("lr = 1", '"""Why."""\n# How.\nlr = (1)', "lr = 2"):
        (cards / "zoo" / "toys" / "parent.py").write_text(text)
        seen.append(fingerprint(card, "quick"))
    assert seen[0] == seen[1] != seen[2]
    assert fingerprint(msgspec.structs.replace(card, version=2), "quick") != seen[2]


def test_measuring_uses_cached_weights_and_never_trains(tmp_path, monkeypatch):
    monkeypatch.setenv("SCLEROBENCH_CACHE", str(tmp_path))
    with pytest.raises(InputError, match="bench run circuli --model rtmdet"):
        trained_source("circuli", "rtmdet")
    path = cached_weights(model_card("circuli", "rtmdet"))
    info = ModelInfo("rtmdet", benchmark="circuli", schedule="quick", threshold=0.25)
    checkpoints.write_checkpoint(path, {"w": np.ones(1)}, info, ["circulus"])
    assert trained_source("circuli", "rtmdet").info.threshold == 0.25
    with pytest.raises(InputError, match="for circuli, not for focus"):
        file_source("focus", str(path))
