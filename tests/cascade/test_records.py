import csv
import io
import json
from dataclasses import replace

import numpy as np
import pytest

from cascade import Faces, records
from cascade.journal import Journal
from cascade.records import Record

POINTS = [[2.5, 3], [6, 3], [4, 5], [3, 7], [-5.25, 7]]
FACES = Faces([[1, 2, 8.5, 9], [0, 0, 4, 4]], [0.75, 0.5], [POINTS] * 2, {"yaw": [-12.5, 3]})
NONE = FACES[:0]
TRACKED = Faces(FACES.boxes, FACES.scores, FACES.landmarks, FACES.attributes, [0, 7])
RECORDS = [
    Record("a.jpg", 20, 10, FACES),
    Record('写真, "é".jpg', 20, 10, NONE),
    Record("v.mp4", 20, 10, TRACKED, 0, 0.0),
    Record("v.mp4", 20, 10, NONE, 1, 0.04),
    Record("v.mp4", 20, 10, TRACKED, 2, 0.08, last=True),
    Record("z.jpg", 20, 10, FACES),
]
EXPECTED = [each if len(each.faces) else replace(each, faces=Faces.empty()) for each in RECORDS]


def record_all(path, as_csv, which=RECORDS):
    journal = Journal(path, csv=as_csv)
    for record in which:
        if not journal.done(record.path, record.frame or 0):
            journal.write(journal.encode(record))
    journal.close()
    return path.read_bytes()


def parse(tmp_path, content):
    (tmp_path / "edited").write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(records.read(tmp_path / "edited"))


# What release 0.1 wrote. Add to these; never change them.
@pytest.mark.parametrize(
    "text",
    [
        '{"path": "v.mp4", "width": 20, "height": 10, "frame": 2, "time": 0.08, "last": true, '
        '"faces": [{"box": [1.0, 2.0, 8.5, 9.0], "score": 0.75, "landmarks": [[2.5, 3.0], '
        '[6.0, 3.0], [4.0, 5.0], [3.0, 7.0], [-5.25, 7.0]], "yaw": -12.5, "id": 0}]}\n',
        "path,width,height,score,x1,y1,x2,y2,point0_x,point0_y,point1_x,point1_y,point2_x,point2_y,"
        "point3_x,point3_y,point4_x,point4_y,yaw,id,frame,time,last\n"
        '"v.mp4",20,10,0.75,1.0,2.0,8.5,9.0,2.5,3.0,6.0,3.0,4.0,5.0,3.0,7.0,-5.25,7.0,-12.5,0,2,'
        "0.08,True\n",
    ],
)
def test_the_stored_format(tmp_path, text):
    record = replace(RECORDS[4], faces=TRACKED[:1])
    assert parse(tmp_path, text) == [record]
    assert text.encode() in (records.to_json(record), records.to_csv(record))


SAVED = {
    "as written": lambda text: text,
    "BOM and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n\n"),
    "no last newline": str.rstrip,
    "UTF-16": lambda text: text.encode("utf-16"),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("as_csv", [False, True])
def test_files_as_editors_save_them(tmp_path, as_csv, saved):
    text = record_all(tmp_path / "faces", as_csv).decode()
    assert parse(tmp_path, SAVED[saved](text)) == EXPECTED


def test_reformatted_json(tmp_path):
    values = [json.loads(records.to_json(record)) for record in RECORDS]
    assert parse(tmp_path, json.dumps(values, indent=2)) == EXPECTED
    assert parse(tmp_path, "\n".join(json.dumps(v, indent="\t") for v in values)) == EXPECTED
    assert parse(tmp_path, "\n".join("  " + json.dumps(v) for v in values)) == EXPECTED
    assert parse(tmp_path, "") == []


@pytest.mark.parametrize(
    "text",
    [
        '{"path": "a.jpg", "note": 1, "faces": [{"box": [1, 2, 3, 4], "who": "Ann"}]}',
        "Path, x1, y1, x2, y2, who\na.jpg, 1, 2, 3, 4, Ann\n,,,,,\n",
    ],
)
def test_a_box_is_enough(tmp_path, text):
    faces = Faces([[1, 2, 3, 4]], [1], np.full((1, 5, 2), np.nan))
    assert parse(tmp_path, text) == [Record("a.jpg", 0, 0, faces)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"path": "a", "faces": []}\n{"path": "a", "faces": [,]}', "line 2: Expecting value"),
        ('{"path": "a", "faces": [', "line 1: Expecting value"),
        ('{"path": "a"}', "'faces' is missing"),
        ('{"path": "a", "faces": [[1, 2, 3, 4]]}', '"box"'),
        ('{"path": "a", "faces": [{"box": [50, 50, 20, 20]}]}', "x1, y1, x2, y2"),
        ('{"path": "a", "faces": [{"box": [1, 2, 3]}]}', "x1, y1, x2, y2"),
        ('{"path": "a", "faces": [{"box": [1, 2, 3, NaN]}]}', "x1, y1, x2, y2"),
        ("[3]", "an object"),
        ("path;x1;y1;x2;y2\na;1;2;3;4", "comma-separated"),
        ("path,x1,y1,x2,y2\na,1,2,3", "'y2' is missing"),
        ("path,x1,y1,x2,y2\na,1,5,2,5,3,5,4,5", "more cells"),
    ],
)
def test_a_bad_edit_is_located(tmp_path, text, message):
    with pytest.raises(ValueError, match=f"edited.*{message}"):
        parse(tmp_path, text)


@pytest.mark.parametrize("name", ["=1+1.jpg", "-a.jpg", "+a.jpg", "@a.jpg", "\t=a.jpg", " =a.jpg"])
def test_a_name_is_no_formula(name):
    (row,) = csv.DictReader(io.StringIO(records.to_csv(Record(name, 1, 1, NONE)).decode()))
    assert row["path"] == f"./{name}"


@pytest.mark.parametrize("name", ["a\nb.jpg", "caf\udce9.jpg", "a\\b.jpg"])
@pytest.mark.parametrize("encode", [records.to_json, records.to_csv])
def test_any_name_comes_back(tmp_path, encode, name):
    assert parse(tmp_path, encode(Record(name, 1, 1, NONE)))[0].path == name


@pytest.mark.parametrize("as_csv", [False, True])
def test_resuming_after_a_crash_at_any_byte(tmp_path, as_csv):
    whole = record_all(tmp_path / "whole", as_csv)
    for length in range(len(whole) + 1):
        row = whole[:length].rstrip().rpartition(b"\n")[2]
        if as_csv and row.count(b",") >= 22 and row.count(b'"') % 2 == 0:
            continue  # Every cell is there, as when someone deletes the rows that follow.
        (tmp_path / "cut").write_bytes(whole[:length])
        assert record_all(tmp_path / "cut", as_csv) == whole, whole[:length]


@pytest.mark.parametrize("as_csv", [False, True])
@pytest.mark.parametrize(
    "content", [b"notes", b"\xff\xd8\xff\xe0", b'{"a": 1}', b"name,age\nAnn,3"]
)
def test_another_file_is_left_alone(tmp_path, content, as_csv):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(ValueError, match="other"):
        record_all(tmp_path / "other", as_csv)
    assert (tmp_path / "other").read_bytes() == content


def test_other_columns_are_refused(tmp_path):
    before = record_all(tmp_path / "faces", True)
    with pytest.raises(ValueError, match="other columns"):
        record_all(tmp_path / "faces", True, [Record("new.jpg", 1, 1, Faces.empty(68))])
    assert (tmp_path / "faces").read_bytes() == before
