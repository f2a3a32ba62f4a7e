import pytest

import zoo_toys as toys


@pytest.fixture(scope="module")
def cards(toy_folder):
    """A folder of cards for `zoo_toys.add_card`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SCLEROBENCH_CARDS", str(toy_folder))
        yield toy_folder


@pytest.fixture(scope="session")
def toy_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("toys")


@pytest.fixture(scope="module")
def detector(cards):
    """The checkpoint of a trained toy detector, shared by the whole session."""
    card = toys.add_card(cards, "detector", toys.DETECTOR)
    done = cards / "toy.safetensors"
    return done if done.exists() else toys.train_toy(card, toys.bar_dataset(cards / "bars"), cards)
