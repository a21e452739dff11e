import csv
import io
import os
import signal
import subprocess
import sys
import time

import openpyxl
import pandas as pd
import polars as pl
import pytest
from examples import A_PLCOM2012, people

import lungrisk
from lungrisk import InputError, UsageError
from lungrisk.files import table_writing
from lungrisk.files.table_writing import write_blocks, write_table


@pytest.mark.parametrize("name", ["out.csv", "new/out.csv.gz", "OUT.PARQUET"])
def test_the_ending_picks_the_format_and_no_digit_is_lost(tmp_path, name):
    rows = people({"id": "a,b"}, {"id": "c", "bmi": None})
    lungrisk.score(rows, models="plcom2012", output=tmp_path / name)
    read = pl.read_parquet if name.endswith("PARQUET") else pl.read_csv
    assert read(tmp_path / name).equals(lungrisk.score(rows, models="plcom2012"))
    assert (tmp_path / name).read_bytes().startswith(b"\x1f\x8b") == name.endswith(".gz")


def test_an_output_never_replaces_the_input(tmp_path):
    source = tmp_path / "people.csv"
    people({}).write_csv(source)
    before = source.read_bytes()
    os.link(source, tmp_path / "same.csv")
    with pytest.raises(UsageError, match="would replace the input"):
        lungrisk.score(source, output=tmp_path / "same.csv")
    assert source.read_bytes() == before


def test_a_fault_late_in_the_input_leaves_the_earlier_output_whole(tmp_path):
    header, row = people({"id": "x"}).write_csv().encode().splitlines(keepends=True)
    (tmp_path / "in.csv").write_bytes(header + row * 150_000 + row.replace(b"x", b"\x81"))
    (tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(InputError, match="not UTF-8"):
        lungrisk.score(tmp_path / "in.csv", models="plcom2012", output=tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "out.csv"]


def test_a_refusal_in_a_later_block_keeps_its_message_and_writes_nothing(tmp_path):
    def blocks():
        yield people({})
        raise UsageError("the second block cannot be made")

    with pytest.raises(UsageError, match=r"^the second block cannot be made$"):
        write_blocks(blocks(), tmp_path / "out.csv")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(os.name == "nt", reason="Windows has no permission bits")
def test_a_private_output_stays_private(tmp_path):
    (tmp_path / "out.csv").touch(0o600)
    lungrisk.score(people({}), output=tmp_path / "out.csv")
    assert (tmp_path / "out.csv").stat().st_mode & 0o777 == 0o600


IDS = ["007", "=1+1", "+A1", "-2+3", "@SUM(A1)", " =A1", "http://example.org", "-5", "1e5", "12345678901234567890"]


def written(path, **options):
    rows = people(*({"id": text, "=site": "=A1", "change": -1.5} for text in IDS))
    lungrisk.score(rows, models="plcom2012", keep=["=site", "change"], output=path, **options)
    return path


def test_text_stays_text_in_excel(tmp_path):
    header, *rows = openpyxl.load_workbook(written(tmp_path / "out.xlsx")).active.iter_rows(max_col=4)
    assert [(cell.value, cell.data_type) for cell in header[:2]] == [("id", "s"), ("=site", "s")]
    assert [[cell.value for cell in row] for row in rows] == [
        [text, "=A1", -1.5, pytest.approx(A_PLCOM2012, abs=5e-9)] for text in IDS
    ]
    assert {tuple(cell.data_type for cell in row) for row in rows} == {("s", "s", "n", "n")}
    assert not any(row[0].hyperlink for row in rows)


def test_in_csv_a_formula_gets_an_apostrophe_and_a_number_does_not(tmp_path):
    header, *rows = csv.reader(written(tmp_path / "out.csv").read_text().splitlines())
    assert header[:3] == ["id", "'=site", "change"]
    assert [row[0] for row in rows] == ["007", *(f"'{text}" for text in IDS[1:6]), *IDS[6:]]
    assert {tuple(row[1:3]) for row in rows} == {("'=A1", "-1.5")}


def test_stata_gets_names_that_it_allows_and_keeps_ours_as_labels(tmp_path):
    lungrisk.score(
        people({"id": "007"}, {"id": "Zoë", "bmi": None}), models="plcom2012,llpi", output=tmp_path / "a.dta"
    )
    with pd.read_stata(tmp_path / "a.dta", iterator=True) as reader:
        read, labels = reader.read(), reader.variable_labels()
    assert list(read["id"]) == ["007", "Zoë"]
    assert list(read["plcom2012_6y"].fillna(-1)) == [pytest.approx(A_PLCOM2012, abs=5e-9), -1]
    assert labels["llpi_8_7y"] == "llpi_8.7y"


def test_what_a_format_cannot_hold_is_refused_and_not_cut(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="longer than the 32,767 bytes of Excel"):
        lungrisk.score(people({"id": "x" * 32_768}), output=tmp_path / "out.xlsx")
    monkeypatch.setattr(table_writing, "MOST_EXCEL_ROWS", 5)
    with pytest.raises(InputError, match="Excel output is limited to 5 rows"):
        written(tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())


def scoring(folder, people_count, output, before=""):
    lungrisk.simulate("plco", 1000, output=folder / "in.parquet")
    pl.concat([pl.read_parquet(folder / "in.parquet")] * (people_count // 1000)).write_parquet(folder / "in.parquet")
    (folder / output).write_text("earlier")
    script = f"{before}\nfrom lungrisk.cli import main\nmain()"
    command = [sys.executable, "-c", script, "score", "in.parquet", "-m", "plcom2012,lcrat", "-o", output]
    return subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True)


def check_untouched(folder, output):
    assert {path.name for path in folder.iterdir()} == {"in.parquet", output}
    assert (folder / output).read_text() == "earlier"


@pytest.mark.skipif(os.name == "nt", reason="Windows has no limit on the size of a file")
@pytest.mark.parametrize("output", ["out.csv", "out.parquet", "out.xlsx", "out.dta"])
def test_a_full_disk_gives_a_message_and_no_half_of_an_output(tmp_path, output):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))"
    with scoring(tmp_path, 2000, output, limit) as process:
        message = process.stderr.read()
    assert (process.returncode, message.count("\n")) == (2, 1), message
    assert message.startswith(f"Error: Cannot write {output}")
    check_untouched(tmp_path, output)


@pytest.mark.skipif(os.name == "nt", reason="Windows has other signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_gives_a_message_and_no_half_of_an_output(tmp_path, stop):
    # A job started in the background would ignore Ctrl-C.
    as_in_a_terminal = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    with scoring(tmp_path, 1_000_000, "out.csv", as_in_a_terminal) as process:
        while process.poll() is None and not any(tmp_path.glob(".lungrisk-*/*")):
            time.sleep(0.005)
        process.send_signal(stop)
        message = process.stderr.read()
    assert (process.returncode, message.strip()) == (130, "Stopped. No output file was written or changed.")
    check_untouched(tmp_path, "out.csv")


def test_a_stream_that_takes_a_little_at_a_time_gets_every_row():
    class Unbuffered(io.BytesIO):
        def write(self, content):
            return super().write(content[:5])

    stream = Unbuffered()
    write_table(pl.LazyFrame({"id": ["first", "second"], "age": [60, 70]}), stream)
    assert stream.getvalue() == b"id,age\nfirst,60\nsecond,70\n"
