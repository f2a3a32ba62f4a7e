"""A paper's model that has had a few minutes' training is no rival to claim a win over."""

from sclerobench.core.settings import shipped_folder

ROWS = shipped_folder("results") / "circuli" / "simulated-transects"


def compared(bench, first, second):
    records = (ROWS / f"{name}.json" for name in (first, second))
    line = ("compare", "circuli", *records, "--data", "simulated-transects", "--json")
    return bench(*line).json["results"][0]


def test_the_difference_is_given_but_no_win_is_claimed(bench):
    for pair in (
        ("yolov3-quick-seed0", "ringnet-full-seed0"),
        ("ringnet-full-seed0", "yolov3-quick-seed0"),
    ):
        result = compared(bench, *pair)
        assert result["differences"]["f1"]["low"] * result["differences"]["f1"]["high"] > 0
        assert result["better"] is None
        assert "yolov3 is undertrained" in result["conclusion"]


def test_a_win_over_another_model_is_still_claimed(bench):
    assert compared(bench, "peaks", "ringnet-full-seed0")["better"] == "ringnet"
