"""Sheets as people type them and spreadsheets save them."""

import zipfile
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_holo3d import InputError, Sample
from napari_holo3d.data.exchange.sample_sheets import sample_table, samples_from
from napari_holo3d.data.exchange.tables import as_csv, read_rows, rows_in

PRESENT = [Sample("007", ("007",)), Sample("Côte", ("Côte",), pumped_ml=2, factors={"Note": "x"})]


def read(text, present=PRESENT):
    return samples_from(rows_in(text, ["sample", "folder"], "sheet.csv"), present)


@pytest.mark.parametrize(
    "text",
    [
        "sample,dilution,time,treatment\n007,2.5,2026-03-25 09:30,-N",
        "My culture;;;\r\n\r\n Sample ;Dilution factor;Time;treatment;\r\n"
        "007;2,5;25.03.2026 09:30;'-N;\r\n;;;",
        "sample\tdilution\tDate\tTime\ttreatment\n007\t1:2.5\t3/25/26\t9:30 AM\t-N",
        'treatment,folder,dilution,time,latitude\n"-N",007,2.5x,25 Mar 2026 9:30,NA',
    ],
)
def test_every_way_of_saving_a_sheet_gives_the_same_sample(text):
    time = datetime(2026, 3, 25, 9, 30)
    expected = Sample("007", ("007",), dilution=2.5, time=time, factors={"treatment": "-N"})
    assert read(text) == [expected]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sample,time\n007,03/04/2026", "day or its month first"),
        ("sample,time\n007,2", "`day` or `hour`"),
        ("sample,time\n007,09:30", "not a date"),
        ("sample;dilution\n007;1,000", "thousands or decimals"),
        ("sample,dilution\n007,2,5", "no heading"),
        ("sample,dilution\n007,0", "007: .* above 0"),
        ("sample,dilution\n007,nan", "finite"),
        ("sample,dilutoin\n007,2", "looks like `dilution`"),
        ("sample,Chamber depth (mm)\n007,2", "looks like `chamber_depth_um`"),
        ("sample,latitude\n007,95", "-90 to 90"),
        ("sample,pumped_ml,chamber_depth_um\n007,1,2", "count differently"),
        ("sample\n07", "did you mean '007'"),
        ("name,dilution\n007,2", "no column `sample`"),
        ("folder,sample,dilution\n007,a,2\nCôte,a,3", "pumped_ml|differ in `dilution`"),
        ("folder,sample\n007,Côte", "Only some rows"),
    ],
)
def test_an_unclear_sheet_is_refused_with_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_columns_that_are_left_out_stay_and_empty_cells_clear():
    (kept,) = read("sample,dilution\nCO\u0302TE,3")
    assert (kept.name, kept.pumped_ml, kept.factors) == ("Côte", 2, {"Note": "x"})
    (cleared,) = read("sample,note,Chamber depth (µm)\nCôte,,300")
    assert (cleared.chamber_depth_um, cleared.pumped_ml, cleared.factors) == (300, None, {})


def test_rows_of_one_name_join_and_part_again():
    (both,) = read("folder,sample,pumped_ml\n007,both,1\nCôte,Both,2")
    assert (both.folders, both.pumped_ml) == (("007", "Côte"), 3)
    parts = read("folder,sample\n007,a\nCôte,b", [both])
    assert [(each.folders, each.pumped_ml) for each in parts] == [
        (("007",), None),
        (("Côte",), None),
    ]


TEXT = st.text("=+-@,;\"'<é01 NA", min_size=1, max_size=6).map(str.strip).filter(bool)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(TEXT.filter(lambda text: text[0] != "'"), st.integers(1, 10**7))
def test_a_printed_sheet_reads_back_as_it_was(text, number):
    sample = Sample(text, ("a", "b"), dilution=number / 1000, factors={f"{text}x": text})
    assert read(as_csv(sample_table([sample])), [Sample("old", ("a", "b"))]) == [sample]


def test_a_workbook_is_read(tmp_path):
    def cells(*texts):
        return "".join(
            f'<table:table-cell office:value-type="string" office:string-value="{each}"/>'
            for each in texts
        )

    date = '<table:table-cell office:value-type="date" office:date-value="2026-03-04"/>'
    rows = cells("sample", "note", "time"), cells("007", "NA") + date
    with zipfile.ZipFile(path := tmp_path / "sheet.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
        book.writestr("content.xml", f'<table:table table:name="a">{body}</table:table>')
    (sample,) = samples_from(read_rows(path, ["sample"]), PRESENT)
    assert (sample.name, sample.time, sample.factors) == (
        "007",
        datetime(2026, 3, 4),
        {"Note": "NA"},
    )
    path.write_text("not a workbook")
    with pytest.raises(InputError, match="can't be read"):
        read_rows(path, ["sample"])
