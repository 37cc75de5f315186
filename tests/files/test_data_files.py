"""JSON, workbooks, tables with no header, and the limits."""

import gzip
import json
import pickle
import subprocess
import sys
import zipfile

import openpyxl
import pandas
import polars
import pytest
import xlsxwriter

from validation import InputError, load_case
from validation._cli.evidence import _runs
from validation._files import model_data

READINGS = 'family = "normal-normal"\nprior = {mu0 = 0, sigma0 = 9}\n'
CLEAN = {"y": [1.25, -3, 1], "sigma": [2, 0.125, 1]}
RECORDS = [{"Y": y, "sigma": sigma, "note": None} for y, sigma in zip(*CLEAN.values(), strict=True)]
ROWS = [list(row) for row in zip(*CLEAN.values(), strict=True)]


@pytest.fixture
def load(tmp_path):
    def from_file(name, content, keys='y = "y", sigma = "sigma"'):
        if isinstance(content, str):
            (tmp_path / name).write_text(content)
        elif content is not None:
            book = openpyxl.Workbook()
            for title, rows in content.items():
                sheet = book.create_sheet(title)
                for row in rows:
                    sheet.append(row)
            book.save(tmp_path / name)
        (tmp_path / "case.toml").write_text(f'{READINGS}data = {{file = "{name}", {keys}}}')
        return {key: v.tolist() for key, v in load_case(tmp_path / "case.toml").data.items()}

    return from_file


@pytest.mark.parametrize(
    "document",
    [
        CLEAN | {"N": 3},
        {"Y": ["1,25", "-3", True], "SIGMA": [2, 0.125, 1]},
        RECORDS,
        {"title": "readings", "rows": RECORDS},
        {"columns": ["y", "sigma"], "index": [0, 1, 2], "data": ROWS},
        {"y": dict(enumerate(CLEAN["y"])), "sigma": {2: 1, 1: 0.125, 0: 2}},
        dict(enumerate(RECORDS)),
    ],
)
def test_json_in_its_usual_layouts(load, document):
    assert load("a.json", json.dumps(document)) == CLEAN


def test_a_workbook_with_a_title_notes_and_empty_rows(load):
    rows = [["Readings, 2024"], [], [None, "Y", "Sigma"], [None, 1.25, "2"], [], [None, -3, 0.125]]
    assert load("a.xlsx", {"notes": [["none"]], "b": [*rows, [None, True, 1]]}) == CLEAN


def test_two_sheets_that_fit_need_a_choice(load):
    sheets = {"old": [["y", "sigma"], [5, 5]], "new": [["y", "sigma"], *ROWS]}
    with pytest.raises(InputError, match=r"a\.xlsx: .*\['old', 'new'\]; set data\.sheet"):
        load("a.xlsx", sheets)
    assert load("a.xlsx", sheets, 'y = "y", sigma = "sigma", sheet = "NEW"') == CLEAN


@pytest.mark.parametrize(
    "text",
    [
        "1.25,2\n-3,.125\n1,1",
        "1.25, 2\n-3, .125\n1, 1",
        "Two things\n\n1,25;2\n-3;0,125\n1;1",
        "1.25 2\n-3 .125\n1  1",
    ],
)
def test_columns_name_a_table_with_no_header(load, text):
    assert load("a.txt", text, 'columns = ["a", "b"], y = "a", sigma = "b"') == CLEAN


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "1.25\n-3\n1\n\n"),
        ("a.txt", "Some readings\n\nspeed\n1,25\n-3\n1\n"),
        ("a.json", "[1.25, -3, 1]"),
        ("a.xlsx", {"a": [[1.25], [-3], [1]]}),
    ],
)
def test_a_lone_column_needs_no_name(load, name, content):
    assert load(name, content, "sigma = 1")["y"] == CLEAN["y"]


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_pandas_default_header(load, tmp_path, name):
    frame = pandas.DataFrame([4, 0, 7])
    (frame.to_csv if name == "a.csv" else frame.to_excel)(tmp_path / name, index=False)
    with pytest.raises(InputError, match=r'line 1: 0 may be .*data\.columns.*data\.y = "0"'):
        load(name, None, "sigma = 1")
    assert load(name, None, 'y = "0", sigma = 1')["y"] == [4, 0, 7]
    assert load(name, None, 'columns = ["y"], sigma = 1')["y"] == [0, 4, 0, 7]
    with pytest.warns(UserWarning, match="line 1 was read as data, but may be the header"):
        load("b.csv", "0,1\n4,2\n", 'columns = ["y", "sigma"], y = "y", sigma = "sigma"')


def test_formulas(load, tmp_path):
    def written(formula, *result):
        with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write_column("A1", ["y", 3, 8])
            sheet.write_column("B1", ["other", 1, 4])
            sheet.write_formula("A4", formula, None, *result)
        return "a.xlsx", None

    with pytest.raises(InputError, match=r"line 4, column 'y': '=B2\*2' was never calculated"):
        load(*written("=B2*2"), "y = 'y', sigma = 1")
    assert load(*written("=SUM(B2:B3)", 5), "y = 'y', sigma = 1")["y"] == [3, 8, 5]
    for total in "=SUM(A2:A3)", "=AVERAGE($A$2:$A$3)", "=SUBTOTAL(109,[y])":
        with pytest.raises(InputError, match=r"line 4, .* sums up other rows; .*data\.totals"):
            load(*written(total, 11), "y = 'y', sigma = 1")
    assert load("a.xlsx", None, "y = 'y', sigma = 1, totals = true")["y"] == [3, 8]


def test_a_calculated_zero_is_read(load, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "new.xlsx") as book:
        book.add_worksheet().write_column("A1", ["y", 3, "=A2-3"])
    # Excel takes this mark off when it saves its results.
    with (
        zipfile.ZipFile(tmp_path / "new.xlsx") as new,
        zipfile.ZipFile(tmp_path / "a.xlsx", "w") as a,
    ):
        for name in new.namelist():
            a.writestr(name, new.read(name).replace(b' fullCalcOnLoad="1"', b""))
    assert load("a.xlsx", None, "sigma = 1")["y"] == [3, 0]


def test_parquet_and_gzip(load, tmp_path):
    polars.DataFrame(CLEAN, strict=False).write_parquet(tmp_path / "a.parquet")
    pandas.DataFrame(CLEAN).to_csv(tmp_path / "a.csv.gz")
    pandas.DataFrame(CLEAN).to_json(tmp_path / "a.json.xz")
    assert [load(name, None) for name in ("a.parquet", "a.csv.gz", "a.json.xz")] == [CLEAN] * 3
    flags = pandas.DataFrame({"y": pandas.array([True, False, None], "boolean")})
    flags[:2].to_parquet(tmp_path / "b.parquet")
    assert load("b.parquet", None, "sigma = 1")["y"] == [1, 0]
    flags.to_parquet(tmp_path / "b.parquet")
    with pytest.raises(InputError, match="row 3, column 'y': the cell is empty"):
        load("b.parquet", None, "sigma = 1")
    (tmp_path / "long.gz").write_bytes(gzip.compress(b"1" * 51 * 10**6, 1))
    with pytest.raises(InputError, match="limit of 50 MB"):
        load("long.gz", None)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (pickle.dumps([1.5]), "is a binary file, not text. Save it as CSV"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "is a binary file"),
        ("y\n1\n".encode("utf-16"), "save it as UTF-8"),
        ("größe,y\n1,1\n".encode("cp1252"), "save it as UTF-8"),
    ],
)
def test_only_text_is_told_to_be_saved_as_utf8(load, tmp_path, content, message):
    (tmp_path / "a.dat").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load("a.dat", None)


def test_an_evidence_too_long_for_a_float():
    with pytest.raises(InputError, match="is too large"):
        _runs("-" + "9" * 5000, "log_evidence")


def test_a_frequency_table(load):
    assert load("a.csv", "y,n\n4,2\n5,0\n6,1.0", 'sigma = 1, frequency = "n"')["y"] == [4, 4, 6]


def test_a_faulty_first_row_is_no_title(load):
    with pytest.raises(InputError, match="line 1, column 'y': the cell is empty"):
        load("a.csv", "a,\nb,6\nc,7", 'columns = ["id", "y"], sigma = 1')
    with pytest.warns(UserWarning, match="skipped as a title, line 1"):
        load("a.csv", "1O\n2\n3", "sigma = 1")
    with pytest.raises(InputError, match="no column 'deaths'"):
        load("a.json", '{"N": 2, "x": [1, 2]}', 'y = "deaths", sigma = 1')


def test_an_empty_line_in_one_column_is_not_passed_over_in_silence(load):
    with pytest.warns(UserWarning, match="a.csv: the empty line 3 was skipped"):
        assert load("a.csv", "y\n1\n\n2\n", "sigma = 1")["y"] == [1, 2]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", 'y\n1\n""\n2\n', "line 3: the cell is empty"),
        ("a.txt", "NA\n1\n2\n", "line 1, column 'y': 'NA' is not a number"),
        ("a.csv", 'y,note\n1,"5 inch\n2,b\n3,c\n', "line 2: .* quote left open"),
        ("a.csv", "y\n1,5\n2,7\n", "line 2: '1,5' may be a row's name"),
        ("a.xlsx", {"a": [["y"], [1, 150], [2, 225]]}, "more columns than line 1 names"),
        ("a.csv", "y\n" + "9" * 5000, "line 2, column 'y': .* is too large"),
        ("a.json", '{"y": [' + "9" * 5000 + "]}", "line 1 .* limit of 1,000 digits"),
        ("a.txt", ("1 " * 100 + "\n") * 110_000, "limit of 10,000,000 cells"),
        ("a.csv.gz", "y\n1\n", "cannot be read: Not a gzipped file"),
        ("a.parquet", "y\n1\n", "is no Parquet file"),
        ("a.xlsx", {"a": [["y"], [1], [2], ["=A2+A3"]]}, "line 4, column 'y': '=A2"),
        ("a.csv", "3,10\n4,12\n", "data.columns"),
        ("a.csv", "a,b\n3,10\n4,12\n", "no column 'y'"),
        ("a.json", '{"y": [1, null]}', "entry 2, column 'y': the cell is empty"),
        ("a.json", '[{"y": 1}, {"x": 2}]', "entry 2, column 'y': the cell is empty"),
        ("a.json", '{"y": [1, NaN]}', "is not a number"),
        ("a.json", '{"y": [1], "y": [2]}', "comes twice"),
        ("a.json", '{"y": [1,', "not valid JSON"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.xlsx", {"a": [["y", "x"], [1, 1], [None, 2]]}, "line 3, column 'y': the cell is empty"),
        ("a.xlsx", "y\n1\n", "is not an xlsx workbook"),
        ("a.xlsx", None, "cannot be read"),
        ("a.xls", "", "save it as CSV"),
        ("a.csv", "y\n" + "1\n" * 1_100_000, "the limit is 1,000,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_named_with_its_cause(load, name, content, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        load(name, content, "sigma = 1")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs resource limits")
def test_input_past_a_limit_is_refused_under_a_cap(tmp_path):
    with zipfile.ZipFile(
        tmp_path / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as bomb:
        bomb.writestr("xl/sharedStrings.xml", bytes(101 * 10**6))
    with (tmp_path / "long.csv").open("wb") as file:
        file.truncate(10**10)
    (tmp_path / "often.csv").write_text("y,n\n1,1e12")
    coin, tail = "{alpha = 1, beta = 1}", "\ndata = {y = []}"
    many = "[" + ",".join(["{components = [" + ",".join([coin] * 200) + "]}"] * 200) + "]"
    documents = [
        *(f'{READINGS}data = {{file = "{name}", sigma = 1}}' for name in ("bomb.xlsx", "long.csv")),
        f'{READINGS}data = {{file = "often.csv", sigma = 1, frequency = "n"}}',
        f'family = "beta-bernoulli"\nprior = {many}{tail}',
        f'family = "beta-bernoulli"\nprior = {"[{components = " * 9}[{coin}]{"}]" * 9}{tail}',
        f'family = "dirichlet-categorical"\nprior = {{alpha = {[1] * 10_001}}}{tail}',
    ]
    for number, text in enumerate(documents):
        (tmp_path / f"{number}.toml").write_text(text)
    code = """
import pathlib, psutil, resource, validation
room = psutil.Process().memory_info().vms + 300 * 10**6
resource.setrlimit(resource.RLIMIT_AS, (room, room))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for file in sorted(pathlib.Path().glob("*.toml")):
    try:
        validation.load_case(file)
    except validation.InputError as error:
        print(error)
"""
    said = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    limits = ["100 MB", "50 MB", "1,000,000", "200 components", "8 deep", "10,000"]
    assert all(limit in line for limit, line in zip(limits, said.splitlines(), strict=True))


@pytest.mark.parametrize(
    ("file", "keys", "rows", "total"),
    [
        ("rat_tumours.csv", 'y = "tumours"', 71, 267),
        ("horse_kicks.csv", 'y = "deaths"', 280, 196),
        ("weldon_dice.csv", 'y = "n56", frequency = "throws"', 26_306, 106_598),
        ("efron_morris.csv", 'y = "r"', 18, 215),
        ("radiata_pine.dat", 'y = "id"', 42, 42 * 43 / 2),
        ("newcomb_light.txt", "", 66, 1730),
        ("cmdstan/bernoulli.data.json", "", 10, 2),
    ],
)
def test_real_tables(load, real_data, file, keys, rows, total):
    y = load((real_data / file).as_posix(), None, f"{keys}, sigma = 1".lstrip(", "))["y"]
    assert (len(y), sum(y)) == (rows, total)


def test_a_models_data_may_be_larger_than_a_case_file(tmp_path, monkeypatch):
    (tmp_path / "data.json").write_text(json.dumps({"y": [0.123456789012] * 400_000}))
    assert (tmp_path / "data.json").stat().st_size > 6e6
    assert model_data.read_json(tmp_path / "data.json") == {"y": [0.123456789012] * 400_000}
    monkeypatch.setattr(model_data, "MOST_BYTES", 2 * 10**6)
    with pytest.raises(InputError, match="larger than the limit of 2 MB"):
        model_data.read_json(tmp_path / "data.json")


def test_a_key_that_comes_twice_in_a_models_data_is_refused(tmp_path):
    (tmp_path / "data.json").write_text('{"y": [1, 2], "N": 2, "y": [3, 4]}')
    with pytest.raises(InputError, match="a key comes twice"):
        model_data.read_json(tmp_path / "data.json")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("layout", ["records", "columns", "index", "split", "table", "parquet"])
def test_a_total_in_json_or_parquet_is_named(load, tmp_path, layout):
    def save(last):
        frame = pandas.DataFrame({"y": [3, 4, 4, 11], "sigma": 1}, ["A", "B", "C", last])
        if layout == "parquet":
            frame.rename_axis("site").to_parquet(tmp_path / name)
        else:
            frame = frame.reset_index() if layout == "records" else frame
            frame.to_json(tmp_path / name, orient=layout)

    name = "data.parquet" if layout == "parquet" else "data.json"
    save("D")
    assert load(name, None)["y"] == [3, 4, 4, 11]
    save("Total")
    with pytest.raises(InputError, match="row 4, 'Total', sums up other rows"):
        load(name, None)
    assert load(name, None, 'y = "y", sigma = 1, totals = false')["y"] == [3, 4, 4, 11]
