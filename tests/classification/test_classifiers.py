"""Training, cross-validating and running the classifiers."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.special import expit

from sclerobench import api
from sclerobench.benchmarks.data import load_data
from sclerobench.benchmarks.options import Options
from sclerobench.benchmarks.run import Job, run_jobs
from sclerobench.catalog.cards import ModelCard
from sclerobench.catalog.lookup import all_cards, benchmark_card
from sclerobench.core.images import image_hashes, read_image
from sclerobench.zoo.checkpoints import read_info, read_tensors
from sclerobench.zoo.classifiers import backbones, pipeline
from sclerobench.zoo.classifiers.calibration import calibrate, favour_for_f1
from sclerobench.zoo.classifiers.network import TimmClassifier
from sclerobench.zoo.configs import config_path
from sclerobench.zoo.openmmlab import build
from sclerobench.zoo.sources import checkpoint_source

EACH = ("--specimen", "image")
pytestmark = pytest.mark.usefixtures("small_models")


@pytest.fixture(scope="module")
def fish(tmp_path_factory, stripes):
    return stripes(tmp_path_factory.mktemp("fish"), {"farmed": 6, "wild": 12})


def test_folds_score_a_model_its_baseline_and_the_background_control(bench, fish, tmp_path):
    found = {}
    for model in ("probe", "majority", "corners"):
        options = ("--data", fish, *EACH, "--folds", 3, "--save", tmp_path, "--json")
        (result,) = bench("run", "origin", "--model", model, *options).json["results"]
        found[model] = {name: each["value"] for name, each in result["metrics"].items()}
    assert found["probe"]["accuracy"] == 1
    assert (found["majority"]["accuracy"], found["majority"]["auc"]) == (pytest.approx(2 / 3), 0.5)
    assert found["corners"]["accuracy"] < 0.85
    records = sorted(tmp_path.rglob("*.json"))
    assert bench("report", records[-1], "--data", fish, "--out", tmp_path / "r.html").status == 0
    assert "positive class is &#39;farmed&#39;" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_a_fold_never_sees_its_own_specimens(bench, fish, tmp_path):
    options = ("--data", fish, "--specimen", r"(fish\d\d\d\d)", "--out", tmp_path)
    path = bench("train", "origin", "--model", "probe", *options, "--leave-out", "fish0003").out
    training, validation = read_info(Path(path.strip())).trained_on
    assert (len(training.specimens), len(validation.specimens)) == (12, 5)
    assert not set(training.specimens) & set(validation.specimens)
    assert image_hashes(fish / "farmed/fish0003.png")[0] not in training.images + validation.images


def test_the_gate_judges_new_fish_and_refuses_known_ones(bench, fish, stripes, tmp_path):
    for model in ("probe", "majority"):
        bench("train", "origin", "--model", model, "--data", fish, *EACH, "--out", tmp_path)
    pair = (
        "--baseline",
        tmp_path / "probe.safetensors",
        "--candidate",
        tmp_path / "majority.safetensors",
    )
    assert "refuses" in bench("gate", "origin", "--data", fish, *EACH, *pair).err
    unseen = stripes(tmp_path / "new", {"Farmed": 10, "WILD": 12}, seed=1)
    assert bench("gate", "origin", "--data", unseen, *EACH, *pair).status == 1


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ({"farmed": 4, "wild": 9}, "'farmed' is too small for 5 folds: it has 4 images"),
        ({"farmed": 9, "hybrid": 2}, "'hybrid' is too small for folds: it has 2 specimens"),
    ],
)
def test_a_class_too_small_for_the_folds_is_named(bench, stripes, tmp_path, counts, message):
    run = bench("run", "origin", "--data", stripes(tmp_path, counts), *EACH, "--cross-validate")
    assert (run.status, message in run.err) == (2, True)


def test_a_labelled_image_that_is_missing_is_named(bench, fish, tmp_path):
    rows = [f"{each.name},{each.parent.name}" for each in fish.rglob("*.png")] + ["lost.png,wild"]
    (tmp_path / "labels.csv").write_text("\n".join(["image,label", *rows]))
    data = ("--data", tmp_path / "labels.csv", "--images", fish, *EACH, "--model", "majority")
    for command in (("run", "origin", "--folds", 3), ("train", "origin", "--out", tmp_path)):
        run = bench(*command, *data)
        assert (run.status, "not found: lost.png" in run.err) == (2, True)


def test_training_asks_which_images_share_a_specimen(bench, fish, tmp_path):
    run = bench("train", "origin", "--model", "majority", "--data", fish, "--out", tmp_path)
    assert (run.status, "--specimen" in run.err) == (2, True)


@pytest.mark.parametrize("benchmark", ["origin", "egg-hatch"])
def test_a_network_trains_answers_and_starts_another(bench, fish, tmp_path, benchmark):
    train = ("train", benchmark, "--model", "net", "--data", fish, *EACH, "--keep-failed", "--out")
    assert bench(*train, tmp_path).status == 0
    model = checkpoint_source(tmp_path / "net.safetensors").load()
    image = read_image(fish / "wild/fish0100.png")
    ((_, answer),) = model.predict([image])
    assert (list(answer), sum(answer.values())) == (["farmed", "wild"], pytest.approx(1))
    assert not model.crops_to_egg
    assert model.inspect(image).heat_map(0).heat.shape == model.framing.size
    assert bench(*train, tmp_path / "again", "--init", tmp_path / "net.safetensors").status == 0


@pytest.fixture
def narrow_vgg(monkeypatch):
    """VGG16's thirteen convolutions, with four channels each."""
    from timm.models import vgg

    layers = [each if each == "M" else 4 for each in vgg.cfgs["vgg16"]]
    monkeypatch.setitem(vgg.cfgs, "vgg16", layers)
    monkeypatch.setattr(vgg.VGG, "_initialize_weights", lambda self: None)
    backbones._template.cache_clear()
    yield
    backbones._template.cache_clear()


@pytest.mark.usefixtures("narrow_vgg")
def test_the_papers_whole_grid_is_searched_on_validation_data(bench, fish, tmp_path):
    options = ("--data", fish, *EACH, "--keep-failed", "--out", tmp_path)
    run = bench("train", "egg-hatch", "--model", "grid", *options)
    lines = [line for line in run.err.splitlines() if "validation loss" in line]
    losses = {line.split(": ")[0]: float(line.split()[-1].rstrip(".")) for line in lines}
    assert len(losses) == 4 * 3 * 2
    tensors = read_tensors(tmp_path / "grid.safetensors")
    chosen = json.loads(tensors["choices"].tobytes())
    point = ", ".join(f"{key} {value}" for key, value in chosen.items() if key.startswith("model"))
    assert losses[f"grid with {point}"] == min(losses.values())
    trained = [name for name in tensors if name.startswith("trained") and "weight" in name]
    assert len(trained) == chosen["model.trained_blocks"]
    assert checkpoint_source(tmp_path / "grid.safetensors").load().classes == ("farmed", "wild")


@pytest.mark.usefixtures("narrow_vgg")
def test_images_with_no_round_egg_keep_their_own_frame_in_use(bench, fish, tmp_path):
    options = ("--data", fish, *EACH, "--keep-failed", "--out", tmp_path)
    assert bench("train", "egg-hatch", "--model", "long", *options).status == 0
    model = checkpoint_source(tmp_path / "long.safetensors").load()
    assert (model.framing.subject, model.framing.size) == ("lengthwise", (64, 160))
    assert model.outputs([np.zeros((30, 50), np.uint8)]).scores.shape == (1, 2)


@pytest.mark.usefixtures("narrow_vgg")
def test_frozen_layers_stay_frozen_and_their_reuse_changes_only_rounding():
    network = TimmClassifier("vgg16", 2, False, 3, hidden=8, size=(32, 32), reuse_frozen=True)
    inputs = torch.randn(3, 3, 32, 32)
    network(inputs, torch.tensor([0, 1, 1]), torch.ones(3))["loss"].backward()
    assert all(each.grad is None for each in network.frozen.parameters())
    assert all(each.grad is not None for each in network.trained.parameters())
    network.eval()
    assert torch.allclose(network.maps(inputs, reuse=True), network.maps(inputs), atol=0.01)


def test_focal_loss_equals_torchvisions():
    from torchvision.ops import sigmoid_focal_loss

    network = TimmClassifier("test_resnet", 2, False, focal_gamma=2, focal_alpha=0.5).eval()
    torch.nn.init.normal_(network.head[-1].weight)
    inputs, label = torch.randn(6, 3, 32, 32), torch.tensor([0, 1, 1, 0, 1, 1])
    odds = network.head(network.maps(inputs)).diff(dim=1)[:, 0]
    expected = sigmoid_focal_loss(odds, label.float(), alpha=0.5, gamma=2, reduction="mean")
    assert network(inputs, label, torch.ones(6))["loss"].item() == pytest.approx(
        expected.item(), 1e-4
    )


def test_class_weights_and_the_sampler_are_the_papers(fish):
    dataset = load_data(fish, benchmark_card("origin"), Options(specimen="image"))
    weighted = pipeline.weighted_images(dataset, ["farmed", "wild"])
    assert {(each["label"], each["weight"]) for each in weighted} == {(0, 1), (1, 0.5)}
    epoch = pipeline.balanced_draws(dataset, ["farmed", "wild"])
    assert sorted(each["label"] for each in epoch) == [0] * 6 + [1] * 6
    assert len({epoch[1]["pool"].draw() for _ in range(400)}) == 12


def test_calibration_undoes_overconfidence_and_class_weights():
    rng = np.random.default_rng(0)
    truth = (rng.random(6000) < 0.1).astype(int)
    evidence = rng.normal(2 * truth - 1)
    scores = np.column_stack([0 * evidence, 9 * evidence])
    fitted = calibrate(scores, truth, len(truth), np.bincount(truth))
    by_bayes = expit(2 * evidence + np.log(1 / 9))
    assert np.abs(fitted.probabilities(scores)[:, 1] - by_bayes).max() < 0.04


@pytest.mark.parametrize("separation", [1.0, 2.5])
def test_a_rare_class_is_answered_for_nearly_the_best_f1(separation):
    from sklearn.metrics import f1_score

    rng = np.random.default_rng(0)
    truth = (rng.random(8000) < 0.085).astype(int)
    rare = expit(separation * rng.normal(separation * (truth - 0.5)) + np.log(0.085 / 0.915))
    probabilities = np.column_stack([1 - rare, rare])
    given = (probabilities * favour_for_f1(probabilities, np.bincount(truth))).argmax(axis=1)
    best = max(f1_score(truth, rare >= cut) for cut in np.linspace(0.05, 0.6, 23))
    assert f1_score(truth, given) > best - 0.04


def test_a_model_may_answer_with_a_class_that_is_not_the_likeliest(fish):
    class Wary:
        def __init__(self, name):
            self.answer = api.Chosen(name, {"farmed": 0.3, "wild": 0.7})

        def predict(self, images):
            return [self.answer] * len(images)

    metrics = api.run("origin", Wary("Farmed"), data=fish).metrics
    assert [metrics[name].value for name in ("tp", "fp", "auc")] == [6, 12, 0.5]
    assert "has no probability" in str(api.run("origin", Wary("hybrid"), data=fish)[0].failures)


@pytest.mark.parametrize("schedule", ["quick", "full"])
@pytest.mark.parametrize("card", all_cards(ModelCard, "egg-detection"), ids=lambda card: card.name)
def test_each_egg_detector_takes_a_training_step(card, schedule, tmp_path):
    if not card.schedules:
        pytest.skip("it never trains")
    from sclerobench.datasets.simulators.eggs import simulate
    from sclerobench.zoo.training.dataloader import SeededDataset, SeededSampler, loader, records

    config = build.read_config(config_path(card, schedule))
    build.drop_pretraining(config)
    build.set_class_count(config, 1)
    network = build.build_network(config)
    if schedule == "full":
        assert network.state_dict()
        return
    network.init_weights()
    eggs = simulate("train", tmp_path, truth="boxes", focus=["contour"], eggs={"train": 1})
    with build.running(build.scope_of(config), card.name):
        examples = SeededDataset(records(config, eggs, ["egg"]), config.train_pipeline, ["egg"])
        (batch,) = loader(examples, SeededSampler(1, 0), config.train_dataloader)
        batch = network.data_preprocessor(batch, True)
        loss, _ = network.parse_losses(network(**batch, mode="loss"))
    assert 0 < loss.item() < 100


def test_the_spacings_model_passes_over_images_with_no_scale(bench, fish):
    run = bench("run", "origin", "--model", "spacings", "--data", fish, *EACH, "--folds", 3)
    assert (run.status, "finds no scale" in run.err) == (2, True)


def test_the_combined_model_is_the_linear_one_where_there_are_no_scales(fish):
    options = {"data": fish, "specimen": "image", "folds": 3}
    joined, linear = (api.run("origin", name, **options).metrics for name in ("joined", "probe"))
    assert joined["brier"] == linear["brier"]


def test_refreshing_the_leaderboard_passes_over_a_model_that_does_not_apply(fish):
    options = Options(specimen="image", folds=3)
    jobs = [Job("origin", name, fish, options, optional=True) for name in ("spacings", "majority")]
    assert [each.result.model for each in run_jobs(jobs)] == ["majority"]
