"""Scoring again leaves a record as it is, unless something that it found has changed."""

import json


def test_only_a_changed_record_is_written_again(bench, tmp_path):
    truth, found, record = (tmp_path / name for name in ("truth.csv", "found.csv", "run.json"))
    truth.write_text("image,xmin,ymin,xmax,ymax\na.png,10,0,20,20\n")

    def saved(score):
        found.write_text(f"image,xmin,ymin,xmax,ymax,score\na.png,10,0,20,20,{score}\n")
        given = ["--data", truth, "--predictions", found, "--save", record, "--overwrite"]
        assert bench("score", "circuli", *given).status == 0
        return json.loads(record.read_text())

    earlier = saved(0.9)
    earlier["runs"][0]["provenance"] |= {"time": "long ago", "hardware": "another machine"}
    record.write_text(json.dumps(earlier))
    assert saved(0.9) == earlier
    assert saved(0.8)["runs"][0]["provenance"]["time"] != "long ago"
