"""Tables, and the metadata and specimens that come from them."""

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from label_files import objects_of, put, read_dataset

from sclerobench.core.annotations import Sample
from sclerobench.core.errors import InputError
from sclerobench.datasets.metadata import with_metadata, with_specimens
from sclerobench.datasets.table_writer import write_table
from sclerobench.datasets.tables import read_table


@pytest.mark.parametrize(
    "text",
    [
        "id,length\n007,1234.5\nb c,\n",
        "id;length\r\n007;1234,5\r\nb c;NA\r\n",
        "id;length\n007;1.234,5\nb c;\n",
        "id\tlength\r007\t1\u00a0234,5\rb c\t\r",
        'id,length\n007,"1,234.5"\nb c\n',
        'id length\n007 1234.5\n"b c" NA\n',
        '"id" "length"\n"1" "007" 1234.5\n"4" "b c" NA\n',
        '"id"\t"length"\r\n"1"\t"007"\t1234,5\r\n"2"\t"b c"\tNA\r\n',
        "Salmon, Tana\nread by A, B and C\n\nid;length;;\n\n007;1234,5;;\n;;;\nb c;;;\n",
        "id,length\n,-\n007,1234.5\nb c,\nNote: read in 2024\n",
        "```csv\nid,length\n007,1234.5\nb c,\n```\n",
        "Fish,,Size\nid,sex,length\n007,F,1234.5\nb c,M,\n",
        "# exported, 2024\n ID , Length \n 007 , 1234.5 \n ID , Length \nb c, \n",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    table = read_table(put(tmp_path / "fish.csv", text))
    assert table.texts("id") == ["007", "b c"]
    np.testing.assert_equal(table.numbers("length"), [1234.5, np.nan])


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a;b\n1,234;0,5", 1.234),
        ("a;b\n1.234;0,5", 1234),
        ('a,b\n"1,234",0.5', 1234),
        ("a,b\n1.234,2", 1.234),
    ],
)
def test_other_cells_settle_the_decimal_mark(tmp_path, text, value):
    assert read_table(put(tmp_path / "t.csv", text)).numbers("a") == [value]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('a,b\n"1,234",2', "line 2, 'a': '1,234' may be a decimal or thousands"),
        ("a,b,c\n1,5,2,3\n2,5,2,3", "line 2: there are 4 values under 3 headings"),
        ("A,A,b\n1,2,3", "two columns are called 'a'"),
        ("b,c\n1,2", "no column 'a'. Its columns are b, c"),
        ('a,b\n1,"open\n2,3\n', "unclosed quote"),
        ("\n\n", "is empty"),
    ],
)
def test_doubtful_tables_say_why(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_table(put(tmp_path / "t.csv", text)).numbers("a")


CELLS = st.text("ab7 æ=+-@',;\"", min_size=1, max_size=6).map(str.strip).filter(bool)


@given(st.lists(st.tuples(CELLS, st.floats(-1e9, 1e9)), min_size=1, max_size=5))
def test_written_tables_read_back(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    write_table(path, ["name", "value"], rows)
    table = read_table(path)
    assert list(zip(table.texts("name"), table.numbers("value"), strict=True)) == rows


def test_names_never_become_formulas_and_files_are_kept(tmp_path):
    path = tmp_path / "t.csv"
    write_table(path, ["name", "x"], [["=SUM(A1)", -1.5], ["@home", None]])
    assert path.read_text().split() == ["name,x", "'=SUM(A1),-1.5", "'@home,"]
    with pytest.raises(InputError, match="already exists"):
        write_table(path, ["other"], [])
    assert [each.name for each in tmp_path.iterdir()] == ["t.csv"]


@pytest.mark.parametrize(
    "text",
    [
        "file,left,top,width,height\na.jpg,10,20,40,60",
        "file,x_center,y_center,w,h\na.jpg,30,50,40,60",
        "file,x,y,width,height\na.jpg,10,20,40,60",
        "filename,width,height,xmin,ymin,xmax,ymax\na.jpg,100,200,.1,.1,.5,.4",
        " ,Label,BX,BY,Width,Height\n1,a.tif:0050-0030,10,20,40,60",
    ],
)
def test_ways_to_give_a_box(tmp_path, text):
    truth = read_dataset(put(tmp_path / "t.csv", text)).truth
    assert objects_of(truth) == {"a": [("object", 10, 20, 50, 80)]}


def test_corner_or_centre_is_asked(tmp_path):
    path = put(tmp_path / "t.csv", "image,x,y,w,h\na,30,50,40,60")
    with pytest.raises(InputError, match="top left corner or its centre"):
        read_dataset(path)
    assert read_dataset(path, format="table-cxcywh").truth.xyxy.tolist() == [[10, 20, 50, 80]]


def test_a_column_of_readers_gives_labellers(tmp_path):
    path = put(tmp_path / "t.csv", "image,reader,x,y\na,A,5,5\na,B,6,5\nb,B,,\nb,A,9,9\nc,B,7,7")
    dataset = read_dataset(path)
    assert {k: len(v) for k, v in objects_of(dataset.truth).items()} == {"a": 1, "b": 1, "c": 1}
    assert objects_of(dataset.labellers["B"]) == {"a": [("object", 6, 5, 6, 5)], "b": []}


SAMPLES = [Sample(name, f"{name}.jpg") for name in ("007_0", "007_90", "7_0")]
PATTERN = r"(?P<specimen>.+)_(?P<angle>\d+)"


def specimens(samples, rule, pattern=None):
    return [sample.specimen for sample in with_specimens(samples, rule, pattern)[0]]


def test_metadata_finds_its_column_and_names_what_is_left(tmp_path):
    table = put(tmp_path / "m.csv", "Fish;Scan\nF1;C:\\x\\007_0.JPG\nf1;007_90\nF9;9_0.jpg")
    joined, notices = with_metadata(SAMPLES, table)
    assert [sample.strata.get("Fish") for sample in joined] == ["F1", "F1", None]
    assert [("7_0" in notices[0]), ("9_0" in notices[1])] == [True, True]
    assert specimens(joined[:2], "fish") == ["F1", "F1"]
    with pytest.raises(InputError, match="1 of 3 images have no 'Fish'"):
        specimens(joined, "fish")


def test_a_row_for_a_scale_serves_its_transects(tmp_path):
    joined, notices = with_metadata(SAMPLES, put(tmp_path / "m.csv", "image,river\n007,Esk\n7,Dee"))
    assert ([sample.strata["river"] for sample in joined], notices) == (["Esk", "Esk", "Dee"], [])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image,fish\n7_0,A\n7_0.jpg,B", "line 3: '7_0' is also on line 2"),
        ("a,b\nx,y", "no column names"),
    ],
)
def test_metadata_that_cannot_be_joined(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        with_metadata(SAMPLES, put(tmp_path / "m.csv", text))


def test_the_rules_for_specimens():
    assert specimens(SAMPLES, None, PATTERN) == ["007", "007", "7"]
    assert with_specimens(SAMPLES, "image", PATTERN)[0][1].strata == {"angle": "90"}
    assert specimens(SAMPLES, "image", PATTERN) == ["007_0", "007_90", "7_0"]
    assert specimens(SAMPLES, r"_(\d+)") == ["0", "90", "0"]
    unknown, (notice,) = with_specimens([*SAMPLES, Sample("odd")], None, PATTERN)
    assert {sample.specimen for sample in unknown} == {None}
    assert "odd" in notice
    for rule, cause in (("fish", "not a --metadata column"), ("(", "not a regular expression")):
        with pytest.raises(InputError, match=cause):
            specimens(SAMPLES, rule)


def test_units_and_totals_are_no_marks(tmp_path):
    text = "image;x;y\n;px;px\na;\uff17,5;2\nTotal;7,5;2"
    truth = read_dataset(put(tmp_path / "t.csv", text)).truth
    assert objects_of(truth) == {"a": [("object", 7.5, 2, 7.5, 2)]}
    assert "line 4" in truth.notices[0]


def test_images_under_another_heading_are_never_pooled(tmp_path):
    with pytest.raises(InputError, match="'scale' could be the image"):
        read_dataset(put(tmp_path / "t.csv", "scale,x,y\n1,5,5\n2,6,5"))


def test_the_sheet_with_the_data_is_read_unless_there_are_two(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Exported by", "the laboratory"])
    sheet = book.create_sheet("2023")
    sheet.append(["fish", "age"]), sheet.append(["007", 3])
    book.save(tmp_path / "a.xlsx")
    assert read_table(tmp_path / "a.xlsx").rows == [("007", "3")]
    book.copy_worksheet(sheet).title = "2024"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="sheets 2023, 2024 have the same columns"):
        read_table(tmp_path / "a.xlsx")


def test_a_formula_that_was_never_calculated_is_no_gap(tmp_path):
    book = openpyxl.Workbook()
    for row in (["id", "length", "double"], ["a", 3, "=B2*2"]):
        book.active.append(row)
    book.save(tmp_path / "fish.xlsx")
    table = read_table(tmp_path / "fish.xlsx")
    assert table.numbers("length").tolist() == [3]
    with pytest.raises(InputError, match="line 2, 'double'"):
        table.numbers("double")


def test_a_year_is_not_passed_over_because_its_sheet_has_one_more_column(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["id", "anna", "ben"])
    book.create_sheet("2024").append(["ID", "Anna", "Ben", "Notes"])
    book.save(tmp_path / "ages.xlsx")
    with pytest.raises(InputError, match="same columns"):
        read_table(tmp_path / "ages.xlsx")
