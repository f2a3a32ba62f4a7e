"""The zoo's classifiers with small random backbones, so that nothing is downloaded."""

import numpy as np
import pytest
import yaml
from PIL import Image

from sclerobench.core.settings import shipped_folder

UNTRAINED = 'model = dict(backbone="test_convnext", pretrained=False)\n'
SHORT = "train_cfg = dict(max_iters=4, val_interval=2)\n"
MODELS = {
    ("egg-hatch", "probe"): (
        "linear",
        "egg-quality/linear_quick.py",
        # With no z-score, a dark defect changes no pixel but its own.
        UNTRAINED + 'egg_framings = [dict(size=(96, 96), subject="egg")]\n',
    ),
    ("origin", "probe"): ("linear", "origin/linear_quick.py", UNTRAINED),
    ("origin", "joined"): ("combined", "origin/linear_quick.py", UNTRAINED),
    ("origin", "corners"): ("linear", "origin/background.py", UNTRAINED),
    ("origin", "net"): (
        "finetuned",
        "origin/resnext50_quick.py",
        'model = dict(backbone="test_resnet", pretrained=False)\n' + SHORT,
    ),
    ("egg-hatch", "net"): ("finetuned", "egg-quality/convnext_quick.py", UNTRAINED + SHORT),
    ("egg-hatch", "long"): (
        "finetuned",
        "egg-quality/vgg16_standard.py",
        "model = dict(pretrained=False)\nparam_scheduler = []\n" + SHORT,
    ),
    ("egg-hatch", "grid"): (
        "finetuned",
        "egg-quality/vgg16_full.py",
        "framing = dict(size=(32, 32))\n"
        "model = dict(pretrained=False, size=(32, 32))\n"
        "train_cfg = dict(max_epochs=1)\nbfloat16 = []\n",
    ),
}


@pytest.fixture(scope="session")
def card_folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("cards")
    for (benchmark, name), (backend, base, changes) in MODELS.items():
        folder = root / "zoo" / benchmark
        folder.mkdir(parents=True, exist_ok=True)
        parent = (shipped_folder("configs") / base).as_posix()
        (folder / f"{name}.py").write_text(f"_base_ = [{parent!r}]\n{changes}")
        card = {"name": name, "version": 1, "title": name, "benchmark": benchmark}
        card |= {"backend": backend, "origin": "ours", "schedules": {"quick": f"{name}.py"}}
        card |= {"origin": "baseline", "control": "the corners"} if name == "corners" else {}
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(card))
    return root


@pytest.fixture
def small_models(card_folder, monkeypatch):
    monkeypatch.setenv("SCLEROBENCH_CARDS", str(card_folder))


@pytest.fixture(scope="session")
def stripes():
    """Writes class folders whose images differ in the width of the stripes at their middle."""

    def write(root, counts, seed=0):
        rng = np.random.default_rng(seed)
        for number, (name, count) in enumerate(counts.items()):
            (root / name).mkdir(parents=True, exist_ok=True)
            for index in range(count):
                pixels = rng.normal(120, 12, (48, 64))
                pixels[10:38] += 70 * np.sin(np.arange(64) / (0.7 + 2 * number) + rng.uniform(0, 7))
                image = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
                image.save(root / name / f"fish{seed}{number}{index:02}.png")
        return root

    return write
