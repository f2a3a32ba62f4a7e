import csv
import json
import xml.etree.ElementTree as ElementTree

import numpy as np
import pytest
from PIL import Image
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from sclerobench.api import agree

ANNA = [1, 2, 2, 3, 3, 4, 5, 5, 6, 7, 8, 4]
BEN = [1, 2, 3, 3, 2, 4, 5, 6, 6, 6, 7, 4]
CARA = [2, 2, 2, 4, 3, 4, 4, 5, 6, 7, 9, 4]


@pytest.fixture
def table(tmp_path):
    def write(name="readings.csv", **columns):
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])
        return tmp_path / name

    return write


def overall(outcome):
    assert outcome.status == 0, outcome.err
    return outcome.json["results"][0]


def values(result):
    return {name: each["value"] for name, each in result["metrics"].items()}


def test_five_experts_give_the_reference_kappa_without_the_majority_column(bench, shared):
    path = shared / "data/five-expert-votes/AtNorM-MD_expert_votes.csv"
    with path.open() as file:
        rows = list(csv.DictReader(file))

    outcome = bench("agree", path, "--json")

    assert values(overall(outcome))["fleiss_kappa"] == pytest.approx(0.4074, abs=5e-5)
    assert "Not readers: Filename, Majority" in outcome.err
    assert len(outcome.json["results"]) == 11
    for pair in outcome.json["results"][1:]:
        oracle = cohen_kappa_score(*([row[name] for row in rows] for name in pair["readers"]))
        assert values(pair)["cohen_kappa"] == pytest.approx(oracle)


def test_alewife_ages_give_the_reference_values(bench, shared):
    result = overall(
        bench("agree", shared / "data/alewife-ages", "--columns=otoliths,scales", "--json")
    )
    tests = {name: (each["statistic"], each["df"]) for name, each in result["tests"].items()}

    assert (result["kind"], result["samples"]) == ("ages", 104)
    assert values(result)["agreement"] == pytest.approx(0.5865, abs=5e-5)
    assert values(result)["acv"] == pytest.approx(12.54, abs=5e-3)
    assert values(result)["ape"] == pytest.approx(8.8696, abs=5e-5)
    assert tests["mcnemar"] == pytest.approx((16.9535, 1), abs=5e-5)
    assert tests["evans_hoenig"] == pytest.approx((22.1304, 4), abs=5e-5)
    assert tests["bowker"] == pytest.approx((34.4667, 16), abs=5e-5)


def test_the_coral_papers_tables_give_its_paired_t_and_r2(bench, shared, table):
    folder = shared / "data/coral-porites/tables"
    rectangle, voxel, _, length = np.genfromtxt(folder / "raw_data.csv", delimiter=",")[1:].T
    index = rectangle.astype(int) - 1
    model = table(
        slice=np.repeat(["RS0030", "RS0116", "RS0128"], 3)[index],
        roi=np.array([1, 2, 3, 2, 1, 3, 1, 2, 3])[index],
        extension=voxel * length,
    )

    manual = folder / "results_human.csv"
    result = overall(bench("agree", manual, model, "--columns", "Linear_ext,extension", "--json"))

    assert result["samples"] == 9
    assert result["tests"]["paired_t"] == pytest.approx(
        {"statistic": -1.9855, "df": 8, "p": 0.0823}, abs=5e-5
    )
    assert values(result)["r2"] == pytest.approx(0.9007, abs=5e-5)


def test_columns_headed_as_readers_need_no_flag_and_the_rest_are_named(bench, table):
    path = table(FishID=range(12), MM=BEN, **{"Reader A": ANNA, "Reader B": BEN})

    outcome = bench("agree", path, "--json")

    assert overall(outcome)["readers"] == ["Reader A", "Reader B"]
    assert "Not readers: FishID, MM" in outcome.err


@pytest.mark.parametrize(
    "columns",
    [
        {"fish": range(12), "AB": ANNA, "JK": BEN, "MM": CARA},
        {"fish": range(12), "age": ANNA},
        {"length_1": ANNA, "length_2": BEN},
        {"1": ANNA, "2": BEN},
        {"reader1": [4] * 12, "age1": ANNA, "reader2": [7] * 12, "age2": BEN},
        {"reader_1": ANNA, "reader_id": BEN},
    ],
)
def test_no_other_heading_makes_a_column_a_reader(bench, table, columns):
    outcome = bench("agree", table(**columns))

    assert outcome.status == 2
    assert "--columns" in outcome.err
    assert all(name in outcome.err for name in columns)


def test_any_initials_are_read_when_they_are_named(table):
    found = agree(table(CV=ANNA, SD=BEN, MM=CARA), columns="CV,SD,MM")
    alike = [len(set(ages)) == 1 for ages in zip(ANNA, BEN, CARA, strict=True)]
    assert found.metrics["agreement"].value == pytest.approx(np.mean(alike))


@pytest.mark.parametrize("kind", [(), ("--kind", "ages"), ("--kind", "counts")])
@pytest.mark.parametrize("sea", [".1", ",1", ".10"])
def test_ages_with_one_decimal_are_not_taken_for_numbers(bench, table, kind, sea):
    outcome = bench("agree", table(reader1=[f"2{sea}", "3"], reader2=[f"1{sea}", f"3{sea}"]), *kind)

    assert outcome.status == 2
    assert "--kind river-sea" in outcome.err


def test_river_and_sea_ages_are_compared_together_and_apart(table):
    first, second = (
        ["2.1", "2.1+", "3", "1.2", "2.2", ""],
        ["2.1+", "2.3", "3.0", "2.2", "2.2", "1.1"],
    )

    found = agree(table(reader1=first, reader2=second), kind="river-sea")

    river, sea = found.parts["river ages"].metrics, found.parts["sea ages"].metrics
    assert found.metrics["agreement"].value == pytest.approx(3 / 5)
    assert (river["agreement"].value, sea["within_one"].value) == pytest.approx((4 / 5, 4 / 5))
    assert sea["mean_difference"].value == pytest.approx(2 / 5)
    assert "icc" not in found.metrics


@pytest.mark.parametrize("heading", ["fish_no", "Specimen", "ID"])
def test_a_repeated_fish_number_is_asked_about(bench, table, heading):
    numbers = {"year": np.arange(12) // 6, heading: np.arange(12) % 6 // 2}
    path = table(**numbers, reader1=ANNA, reader2=BEN)

    refused = bench("agree", path)

    assert (refused.status, "--specimen" in refused.err) == (2, True)
    for specimen, count in (("row", 12), (heading, 3), (f"year,{heading}", 6)):
        assert agree(path, specimen=specimen).study.overall.specimens == count


def test_fish_numbers_used_again_are_not_averaged_across_tables(bench, table):
    ids = {"year": np.arange(12) // 6, "fish": np.arange(12) % 6}
    paths = [table(f"{i}.csv", **ids, radius=np.divide(x, 7)) for i, x in enumerate((ANNA, BEN))]

    assert "--key year,fish" in bench("agree", *paths, "--columns", "radius").err
    assert (
        agree(*paths, columns="radius", key="year,fish", specimen="row").study.overall.samples == 12
    )


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("2+", "line 13, 'reader2': '2+' stands among numbers"),
        (-9, "-9 is no age"),
        (99, "far above"),
    ],
)
def test_a_stand_in_for_no_reading_is_refused_until_it_is_named(bench, table, cell, cause):
    path = table(reader1=ANNA, reader2=[*BEN[:-1], cell])

    refused, named = bench("agree", path), bench("agree", path, f"--missing={cell}", "--json")

    assert refused.status == 2
    assert cause in refused.err
    assert (overall(named)["samples"], overall(named)["missing"]) == (
        11,
        {"reader1": 0, "reader2": 1},
    )


@pytest.mark.parametrize(
    ("first", "second", "kind"),
    [
        (ANNA, BEN, "ages"),
        (np.multiply(ANNA, 20), np.multiply(BEN, 20), "counts"),
        (np.divide(ANNA, 4), BEN, "measurements"),
        (np.greater(ANNA, 3) * 1, np.greater(BEN, 2) * 1, "classes"),
        (["wild", "farmed"] * 3, ["Wild ", "FARMED"] * 3, "classes"),
    ],
)
def test_the_kind_is_worked_out_and_said(bench, table, first, second, kind):
    outcome = bench("agree", table(reader1=first, reader2=second), "--json")

    assert overall(outcome)["kind"] == kind
    assert f"taken as {kind}" in outcome.err


def test_the_kind_can_be_settled(table):
    found = agree(table(reader1=ANNA, reader2=BEN), kind="measurements")

    assert found.tests["paired_t"].p == pytest.approx(stats.ttest_rel(ANNA, BEN).pvalue)
    assert "ape" not in found.metrics


def test_na_among_two_letter_codes_is_not_guessed_at(bench, table):
    path = table(reader1=["NA", "EU", "EU"], reader2=["NA", "EU", "NA"])

    assert "NA may be a class" in bench("agree", path).err
    assert overall(bench("agree", path, "--missing", "NA", "--json"))["samples"] == 1


def test_a_reader_with_other_names_for_the_classes_is_refused_and_a_slip_is_named(bench, table):
    full = ["wild", "farmed"] * 3

    other_names = bench("agree", table(reader1=full, reader2=["W", "F"] * 3))
    slip = bench("agree", table(reader1=full, reader2=[*full[:-2], "Wild.", "famred"]), "--json")

    assert other_names.status == 2
    assert "Name the classes alike" in other_names.err
    assert "Only reader2 uses famred" in slip.err
    assert values(overall(slip))["agreement"] == pytest.approx(5 / 6)


def test_a_table_with_no_rows_or_an_error_cell_gets_its_cause(bench, table):
    assert "no readings" in bench("agree", table(reader1=[], reader2=[])).err
    assert (
        "line 2, 'reader2'"
        in bench("agree", table(reader1=ANNA, reader2=["#DIV/0!", *BEN[1:]])).err
    )


def test_images_sorted_into_class_folders_get_kappa(bench, tmp_path):
    for reader, ages in (("anna", ANNA), ("ben", BEN[:-1])):
        for index, age in enumerate(ages):
            folder = tmp_path / reader / ("old" if age > 2 else "young")
            folder.mkdir(parents=True, exist_ok=True)
            Image.new("L", (4, 4)).save(folder / f"{index}.png")

    result = overall(
        bench("agree", tmp_path / "anna", tmp_path / "ben", "--kind", "classes", "--json")
    )

    assert result["missing"] == {"anna": 0, "ben": 1}
    assert values(result)["cohen_kappa"] == pytest.approx(
        cohen_kappa_score(np.greater(ANNA[:-1], 2), np.greater(BEN[:-1], 2))
    )


def test_a_row_of_means_is_not_a_fish(table):
    plain = agree(table(fish=range(12), reader1=ANNA, reader2=BEN))
    summed = agree(table(fish=[*range(12), "Mean"], reader1=[*ANNA, 4.17], reader2=[*BEN, 4.08]))

    assert summed.metrics == plain.metrics
    assert any("line 14" in notice for notice in summed.notices)


def test_rows_of_one_fish_are_one_specimen(table):
    fish = np.arange(12) // 2
    path = table(
        fish=fish, image=[f"f{x}_{i}.jpg" for i, x in enumerate(fish)], reader1=ANNA, reader2=BEN
    )
    means = np.reshape([ANNA, BEN], (2, 6, 2)).mean(axis=2)

    by_column, by_pattern = agree(path, specimen="fish"), agree(path, specimen="(.+)_")

    assert by_column.tests["paired_t"].p == pytest.approx(stats.ttest_rel(*means).pvalue)
    assert by_pattern.metrics == by_column.metrics
    assert agree(path, specimen="row").tests["paired_t"].df == 11


def test_each_readers_own_table_is_joined_by_id_not_by_order(bench, table):
    names = [f"s{index}.jpg" for index in range(12)]
    anna = table("anna.csv", image=names, age=ANNA)
    ben = table("ben.csv", Age=BEN[:0:-1], Image=[name[:-4] for name in names[:0:-1]])

    result = overall(bench("agree", anna, ben, "--columns", "age", "--json"))

    assert result["missing"] == {"anna": 0, "ben": 1}
    assert values(result)["cohen_kappa"] == pytest.approx(cohen_kappa_score(ANNA[1:], BEN[1:]))


def test_repeated_ages_in_a_readers_table_are_not_averaged(bench, table):
    anna = table("anna.csv", fish=[1, 1, 2], age=[3, 4, 5])
    outcome = bench("agree", anna, table("ben.csv", fish=[1, 2], age=[3, 5]), "--columns", "age")

    assert outcome.status == 2
    assert "line 3: the same fish as on line 2" in outcome.err


@pytest.mark.parametrize("kind", ["classes", "ages", "measurements"])
def test_names_stay_text_in_plots(bench, table, tmp_path, kind):
    names = ["<script>", r"$\x$", "=1+1|b"]
    path, plot = table(**dict(zip(names, (ANNA, BEN, CARA), strict=True))), tmp_path / "plot.svg"

    outcome = bench("agree", path, "--columns", ",".join(names), "--kind", kind, "--plot", plot)

    assert outcome.status == 0, outcome.err
    assert all(name in "".join(ElementTree.parse(plot).getroot().itertext()) for name in names)


def test_a_plot_does_not_replace_another_file(bench, table, tmp_path):
    (tmp_path / "plot.png").write_text("mine")

    outcome = bench("agree", table(reader1=ANNA, reader2=BEN), "--plot", tmp_path / "plot.png")

    assert (outcome.status, (tmp_path / "plot.png").read_text()) == (2, "mine")


def marked(folder, name, places, images=range(6)):
    """A reader's COCO file, with a box at each place on each image."""
    boxes = [(image, x) for image in images for x in places]
    document = {
        "images": [{"id": x, "file_name": f"{x}.png", "width": 200, "height": 20} for x in images],
        "categories": [{"id": 1, "name": "ring"}],
        "annotations": [
            {"id": index + 1, "image_id": image, "category_id": 1, "bbox": [x, 0, 10, 20]}
            for index, (image, x) in enumerate(boxes)
        ],
    }
    (folder / name).write_text(json.dumps(document))
    return folder / name


def test_boxes_are_compared_pair_by_pair_on_the_images_in_common(bench, tmp_path):
    readers = [
        marked(tmp_path, "a.json", [0, 20, 40, 60]),
        marked(tmp_path, "b.json", [1, 21, 41], images=range(1, 8)),
        marked(tmp_path, "c.json", [2, 22, 100], images=range(2, 8)),
    ]

    outcome = bench("agree", *readers, "--specimen", "image", "--json")
    whole, *pairs = outcome.json["results"]

    assert [each["samples"] for each in pairs] == [5, 4, 6]
    assert [values(each)["f1"] for each in pairs] == pytest.approx([6 / 7, 4 / 7, 2 / 3])
    assert [values(each)["mce"] for each in pairs] == [1, 2, 1]
    assert values(whole) == pytest.approx({"f1": (10 / 7 + 2 / 3) / 3, "mce": 4 / 3})
    assert (whole["specimens"], whole["missing"]) == (7, {"a.json": 2, "b.json": 1, "c.json": 2})


def test_a_models_boxes_need_a_threshold(bench, shared):
    folder = shared / "data/sscd-example"
    sources = ("agree", folder / "anns", folder / "detections.csv")

    assert "--threshold" in bench(*sources).err
    found = values(overall(bench(*sources, "--threshold", 0.3, "--json")))
    assert (found["f1"], found["mce"]) == pytest.approx((0.9430051813, 1.3752957790))


def test_readers_who_marked_images_of_different_sizes_are_refused(bench, tmp_path):
    first, second = marked(tmp_path, "a.json", [0, 20]), marked(tmp_path, "b.json", [0, 40])
    second.write_text(second.read_text().replace('"width": 200', '"width": 400'))

    outcome = bench("agree", first, second)

    assert (outcome.status, "different sizes" in outcome.err) == (2, True)


def test_readings_in_different_units_are_refused(bench, table):
    path = table(**{"anna (mm)": ANNA, "ben (px)": BEN})
    assert "'ben (px)' is in px" in bench("agree", path, "--columns", "anna (mm),ben (px)").err


@pytest.mark.parametrize("names", [("SD", "n"), ("Min", "Max"), ("Mittelwert", "SE")])
def test_the_statistics_below_the_readings_are_no_fish(table, names):
    path = table(id=[*range(12), *names], reader1=[*ANNA, 2, 12], reader2=[*BEN, 2, 12])
    assert agree(path).metrics["agreement"].value == pytest.approx(7 / 12)


def test_a_reader_whose_initials_are_sd_is_kept(table):
    path = table(reader=["AB"] * 12 + ["SD"] * 12, id=[*range(12)] * 2, age=ANNA + BEN)
    assert agree(path).metrics["agreement"].value == pytest.approx(7 / 12)


def test_a_last_row_with_no_id_may_be_a_mean(bench, table):
    path = table(id=[*range(12), ""], reader1=[*ANNA, 4.17], reader2=[*BEN, 4.08])
    assert "line 14: this row has no 'id'" in bench("agree", path).err


def test_tables_with_a_column_of_ages_need_no_flag_and_may_lose_leading_zeros(bench, table):
    anna = table("a.csv", id=[f"{number:02}" for number in range(12)], age=ANNA)
    ben = table("b.csv", id=range(12), age=BEN)
    assert values(overall(bench("agree", anna, ben, "--json")))["agreement"] == 7 / 12
