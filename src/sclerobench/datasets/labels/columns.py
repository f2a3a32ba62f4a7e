"""What each column of a table of labels is for. Headings are as `column_key` spells them."""

import re

from sclerobench.core.errors import InputError, some_of
from sclerobench.core.naming import without_image_suffix
from sclerobench.datasets import table_columns
from sclerobench.datasets.tables import Table

TRUTH = ("y", "ytrue", "truth", "true", "truelabel", "trueclass", "actual", "groundtruth")
PREDICTION = (
    *("yhat", "ypred", "prediction", "predicted", "pred", "predictedlabel", "predictedclass"),
    *("predictedage", "predlabel", "predclass"),
)
EITHER = ("label", "class", "classification", "classname", "category", "target")
LABELLER = re.compile(r"(labell?er|reader|expert|observer|annotator)(\d+|[a-z])")
_OTHER_IDS = ("picname", "picture", "photograph", "id", "name")


def image_column(table: Table) -> int | None:
    if (found := table.find(*table_columns.IMAGE)) is not None:
        return found
    for column in range(len(table.header)):
        if any(without_image_suffix(cell) != cell for cell in table.texts(column)):
            return column
    return table.find(*_OTHER_IDS)


def holds_labels(table: Table, column: str | None) -> bool:
    """Whether a table in a folder is plainly its labels, and not just facts about the images."""
    wanted = (column,) if column else (*TRUTH, *PREDICTION, *EITHER)
    return image_column(table) is not None and table.find(*wanted) is not None


def label_column(table: Table, image: int, headings: tuple[str, ...]) -> int:
    if (found := table.find(*headings)) is not None:
        return found
    others = [i for i, heading in enumerate(table.header) if heading and i != image]
    if len(others) != 1:
        raise InputError(
            f"{table.path}: which column holds the labels? It has {some_of(table.header, 12)}. "
            "Call it 'label', or give labels:COLUMN as --format or --predictions-format."
        )
    return others[0]
