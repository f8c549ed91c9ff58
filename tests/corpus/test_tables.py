"""utterances.csv, as people save and type it."""

import csv
import io
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dasr
from dasr.corpus.spreadsheet import read_rows
from dasr.corpus.table import read_table

ROWS = [
    ["audio", "text", "speaker", "act", "start", "end", "dialogue", "role", "split"],
    ["", "", "", "welcome", "", "", "d1", "system", ""],
    ["calls/a.wav", 'Yes, the "café", please', "Zoë", "inform", "0.5", "61.25", "d1", "user", "train"],
    ["calls/a.wav", "thanks; bye", "Zoë", "inform", "62", "", "d1", "user", "train"],
    ["calls/b.wav", "hello", "Al", "inform", "", "", "d2", "user", "dev"],
]


def saved(rows=ROWS, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def read(folder, content):
    (path := folder / "utterances.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    sets = read_table(path, problems := [])
    return {name: [replace(u, origin="", turn=None) for u in own] for name, own in sets.items()}, problems


def test_a_clean_table(tmp_path):
    sets, problems = read(tmp_path, saved())
    assert not problems
    assert [(u.id, u.start, u.end, u.context) for u in sets["train"]] == [
        ("a-0001", 0.5, 61.25, "welcome"),
        ("a-0002", 62, None, None),
    ]
    assert sets["train"][0].text == ROWS[2][1]
    assert [(u.id, u.speaker, u.audio.location) for u in sets["dev"]] == [("b", "Al", f"{tmp_path}/calls/b.wav")]


FORMS = {
    "semicolons and decimal commas": saved(delimiter=";").replace("0.5", "0,5").replace("61.25", "61,25"),
    "unicode text": saved(delimiter="\t").encode("utf-16"),
    "windows": saved().replace("calls/", "calls\\").encode("cp1252"),
    "byte-order mark": saved(quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "old mac": saved(lineterminator="\r"),
    "title and empty rows": "sep=,\nMy text, and audio\n,,,\n" + saved().replace("\r\n", "\r\n,,,,\r\n\r\n"),
    "other headers": saved(
        [["File Name", "Transcript", " SPEAKER ", "Dialogue Act", "Start (s)", *ROWS[0][5:]], *ROWS[1:]]
    ),
    "more columns": saved([["", *row, "notes", ""] for row in ROWS]),
    "letter case": saved().replace("Al,inform", "Al,Inform").replace(",dev", ",Validation").replace("system", "System"),
    "clock times": saved().replace("61.25", "1:01.25").replace(",62,,", ",0:01:02,-1,"),
    "a repeated header": saved([*ROWS[:3], ROWS[0], *ROWS[3:]]),
}


@pytest.mark.parametrize("form", FORMS)
def test_other_forms_give_the_same_rows(tmp_path, form):
    assert read(tmp_path, FORMS[form]) == read(tmp_path, saved())


CELLS = st.text('ab é",;|\t\n<', min_size=1, max_size=8).filter(str.strip)


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_any_cells_come_back(tmp_path, rows, separator):
    (path := tmp_path / "t.csv").write_text(saved([("text", "act"), *rows], delimiter=separator), "utf-8", newline="")
    found = [row for _, row in read_rows(path, {"text": (), "act": ()}, ["text"], [])]
    assert found == [{"text": text.strip(), "act": act.strip()} for text, act in rows]


def test_every_bad_row_is_named(tmp_path):
    rows = 'audio,text,start,channel\na.wav,one,soon\na.wav,well, then,1,0\n,no audio\na.wav,"x" y\na.wav,z,1,middle\n'
    causes = (
        '2: "soon" is not a time',
        "3: it has 5 cells",
        "5: a quotation mark",
        '6: "middle"',
        "4: it names no audio",
    )
    for problem, cause in zip(read(tmp_path, rows)[1], causes, strict=True):
        assert f"utterances.csv, line {cause}" in problem


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a.wav,hello\n", "no header with a column named audio or text"),
        ("text,Text\na,b\n", 'line 1: two columns give "text"'),
        ("text\n", "no rows"),
        (b"PK\3\4" + bytes(range(256)), "not text in a known encoding"),
        ("text\n你好，我想找一家餐馆\n请问电话是多少\n".encode("gbk"), "not text in a known encoding"),  # noqa: RUF001
    ],
)
def test_what_is_not_a_table_is_refused(tmp_path, content, message):
    with pytest.raises(dasr.UserError, match=message):
        read(tmp_path, content)


def test_files_of_one_name_get_different_ids_and_one_column_keeps_its_commas(tmp_path):
    sets, _ = read(tmp_path, "audio\nagent/x.wav\ncaller/x.wav\nmy y.wav\nz.wav\nz.flac\n")
    assert [u.id for u in sets["train"]] == ["agent_x", "caller_x", "my_y", "z.wav", "z.flac"]
    assert read(tmp_path, "text\nwell, then\n")[0]["train"][0].text == "well, then"


def test_a_comma_before_three_digits_is_decimal_only_beside_others(tmp_path):
    assert "may mark thousands" in read(tmp_path, "audio;start;end\na.wav;0.5;1,207\n")[1][0]
    sets, problems = read(tmp_path, "audio;start;end\na.wav;0,5;1,207\nb.wav;1.207,5;1,207.75\n")
    assert ([(u.start, u.end) for u in sets["train"]], problems) == ([(0.5, 1.207), (1207.5, 1207.75)], [])
