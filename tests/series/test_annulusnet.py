"""Annulusnet: the shipped model, its doubts, and training on another species."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sclerobench.core.provenance import ModelInfo
from sclerobench.datasets.simulators.scale.growth import tagged_growth
from sclerobench.tasks.series.annotations import Ageing, Circuli
from sclerobench.zoo.annuli import network
from sclerobench.zoo.annuli.examples import Example, foreign, misdetected, varied
from sclerobench.zoo.annuli.lives import Lives
from sclerobench.zoo.annuli.model import Annulusnet
from sclerobench.zoo.annuli.training import AnnulusnetConfig, fit
from sclerobench.zoo.sources import trained_source


@pytest.fixture(scope="module")
def model():
    return trained_source("annuli", None).load()


@pytest.fixture(scope="module")
def examples(salmon):
    return [
        Example.of(Circuli(x), Ageing(annuli=tuple(x[np.array(ends) - 1]), first_marine=x[marine]))
        for x, marine, ends in salmon
    ]


def test_numpy_and_torch_run_the_same_network(model, salmon):
    batch = network.encoded([positions for positions, *_ in salmon[:3]])
    arrays = (model.members[0], batch, np.ones((3, 3), np.float32))
    tensors = ({k: torch.tensor(v) for k, v in arrays[0].items()}, *map(torch.tensor, arrays[1:]))
    for ours, theirs in zip(
        network.forward(*arrays, np), network.forward(*tensors, torch), strict=True
    ):
        assert ours == pytest.approx(theirs.numpy(), abs=1e-3)


@given(st.integers(0, 39), st.floats(1e-3, 1e4))
def test_neither_the_magnification_nor_other_fish_matter(model, salmon, number, factor):
    (alone,) = model.predict([Circuli(salmon[number][0])])
    among = model.predict([Circuli(salmon[number][0] * factor), Circuli(np.arange(1.0, 200))])[0]
    assert among.annuli == pytest.approx(np.multiply(alone.annuli, factor))
    assert (among.sea_age, among.confidence) == pytest.approx(
        (alone.sea_age, alone.confidence), abs=2e-4
    )


@pytest.mark.parametrize("age", range(5))
def test_simulated_salmon_of_each_age_are_read_and_only_tested_ages_are_ok(model, age):
    rng = np.random.default_rng(age)
    fish = [np.cumsum(tagged_growth(rng, age).spacings) for _ in range(40)]
    read = model.predict([Circuli(misdetected(rng, each, 0.05, 0.05)) for each in fish])
    assert np.mean([each.sea_age == age for each in read]) >= 0.75
    assert {each.sea_age for each in read if not each.flags} == {age} & {1, 2}


def test_what_is_no_salmon_is_never_ok(model, salmon):
    rng = np.random.default_rng(0)
    series = [np.arange(1.0, 90), np.arange(1.0, 6), np.arange(1.0, 3000)]
    for positions, marine, _ in salmon:
        series += [np.sort(rng.random(90)), np.cumsum(np.diff(positions)[::-1])]
        series += [positions[:marine], positions[marine:] - positions[marine - 1]]
    read = model.predict(list(map(Circuli, series)))
    assert all(each.flags for each in read)
    assert np.mean(["unfamiliar_fish" in each.flags for each in read]) > 0.9


@given(st.lists(st.floats(0.01, 100), min_size=4, max_size=300))
def test_any_circuli_get_marks_that_fit_their_age(model, gaps):
    positions = np.cumsum(gaps)
    assert model.predict([Circuli(positions)])[0].fault(positions) is None


def test_a_transect_that_speaks_against_the_age_raises_a_doubt(model, salmon):
    read = model.predict([Circuli(positions) for positions, *_ in salmon])
    sure = sorted(range(40), key=lambda index: -read[index].confidence)
    young, old = (next(salmon[i][0] for i in sure if read[i].sea_age == age) for age in (1, 2))
    alike, mixed = model.predict([Circuli(young, beside=[young] * 7 + [x]) for x in (young, old)])
    assert (alike.flags, mixed.sea_age, mixed.flags) == ((), 1, ("doubtful_annuli",))


@given(st.integers(0, 10**6))
def test_spliced_and_varied_fish_keep_their_marks_in_order(examples, seed):
    rng = np.random.default_rng(seed)
    fish = varied(rng, Lives(examples, [0.2] * 5).draw(rng), 1)
    assert fish.winters - len(fish.annuli) in (0, 1)
    assert np.all(np.diff([0, fish.first_marine, *fish.annuli, len(fish.gaps)]) > 0)
    assert np.all(fish.gaps > 0)
    assert np.all(varied(rng, foreign(rng, fish), 1).gaps > 0)


def test_it_learns_another_species_and_uses_the_length(tmp_path):
    """The spacings show the annuli of ages 1 and 2. Age 3 looks like 2, but is longer."""
    rng = np.random.default_rng(0)

    def smolt(age):
        gaps = np.tile([1.2, 1.6, 1.8, 1.6, 1.2, 0.8, 0.6], 3)[: 7 * min(age, 2) + 3]
        gaps = gaps * rng.lognormal(0, 0.05, len(gaps))
        annuli = None if age == 3 else [6, 13][:age]
        return Example(gaps, age, annuli, length=rng.normal(60 + 30 * age, 3))

    fish = [smolt(1 + number % 3) for number in range(60)]
    settings = AnnulusnetConfig(2, 8, 120, 24, 0.02, detected_share=0, covariates=True)
    fit(fish, list(map(str, range(60))), settings, at_sea=False, seed=0).write(
        tmp_path / "m.safetensors", ModelInfo(name="annulusnet")
    )
    model, new = Annulusnet.read(tmp_path / "m.safetensors"), [smolt(x).circuli for x in (1, 2, 3)]
    read = model.predict(new)
    assert [(each.age, each.sea_age) for each in read] == [(1, None), (2, None), (3, None)]
    assert read[1].annuli == pytest.approx(new[1].positions[[6, 13]], abs=1.5)
    # Sixty fish cannot show that 99% are right.
    assert all("doubtful_annuli" in each.flags for each in read)
    assert "unusual_length" in model.predict([new[0]._replace(length=9)])[0].flags


@pytest.mark.parametrize("known", ["marks", "ages", "river and sea"])
def test_bench_train_makes_a_model_for_measure(bench, write, aged, table, monkeypatch, known):
    brief = {"members": 2, "width": 32, "steps": 20, "batch": 8, "learning_rate": 0.001}
    brief |= {"detected_share": 0.2, "covariates": True}
    monkeypatch.setattr("runpy.run_path", lambda path: brief)
    if known != "marks":
        ages = [{"age": 1 + n % 2} for n in range(40)]
        if known == "river and sea":
            ages = [{"sea_age": 1 + n % 2, "river_age": 2} for n in range(40)]
        circuli = [{k: v for k, v in row.items() if k[0] in "ic"} for row in aged]
        aged = [row | age for row, age in zip(circuli, ages, strict=True)]
    done = bench("train", "annuli", "--data", write("fish.csv", aged), "--out", "m")
    assert "a person must check them all" in done.err
    flags = ("--annuli-model", "m/annulusnet.safetensors", "--out", "out")
    assert bench("measure", "annuli", "fish.csv", *flags).status == 0
    rows = table("out/summary.csv")
    filled = {x for row in rows for x in ("annuli", "age", "river_age", "sea_age") if row[x]}
    assert {row["status"] for row in rows} == {"check"}
    assert (
        filled
        == {
            "marks": {"annuli", "sea_age"},
            "ages": {"age"},
            "river and sea": {"age", "river_age", "sea_age"},
        }[known]
    )


def test_too_few_fish_are_refused(bench, write, aged):
    done = bench("train", "annuli", "--data", write("fish.csv", aged[:9]), "--out", "m")
    assert (done.status, "has 9 fish with an age" in done.err) == (2, True)
