import pytest

from validation import InputError, load_case
from validation._files.data_files import Layout, read_columns


@pytest.fixture
def read(tmp_path):
    def read(text, names=("y", "sigma"), **layout):
        (tmp_path / "table.csv").write_bytes(text.encode())
        columns = read_columns(tmp_path / "table.csv", list(names), Layout(**layout))
        return [columns[name].tolist() for name in names]

    return read


@pytest.mark.parametrize(
    "text",
    [
        "y,sigma\n1.5,2\n-3,0.25\n",
        "\ufeffY,Sigma\r\n1.5,2\r\n-3,0.25",
        "y;sigma\n1,5;2\n-3;0,25\n",
        "y\tsigma\n1.5\t2\n−3\t.25\n",
        "# y  sigma\n 1.5   2\n-3  2.5e-1\n",
        'Readings, 2024\n\nnote,y,sigma\n,1.5,2\n,,\n\n"late, wet",-3,0.25\n',
        '"y","sigma"\n"1,5","2"\n"-3","0,25"\n',
    ],
    ids=["clean", "Windows", "semicolons", "tabs", "spaces", "title and gaps", "quoted commas"],
)
def test_one_table_as_people_save_it(read, text):
    assert read(text) == [[1.5, -3], [2, 0.25]]


@pytest.mark.parametrize(
    "text",
    [
        '"y" "sigma" "g"\n"1" 150 1 "a b"\n"2" 225 2 "c"\n',
        '"y","sigma"\n"7",150,1\n"3",225,2\n',
        '"y";"sigma"\n"1";150;1\n"2";225;2,0\n',
        '"","y","sigma"\n"1",150,1\n"2",225,2\n',
        "y\tsigma\n1\t150\t1\n2\t225\t2\n",
        "y sigma\n1 150 1\n2 225 2\n",
        "y\tsigma\nMazda RX4\t150\t1\nValiant\t225\t2\n",
    ],
)
def test_rs_row_names_are_no_data(read, text):
    assert read(text) == [[150, 225], [1, 2]]


@pytest.mark.parametrize(
    "text",
    ["y\n1\t150\n2\t225", '"y"\n"1" 150\n"2" 225', '"y"\n"1",150\n"2",225', "y\n1;150\n2;225"],
)
def test_rs_row_names_beside_one_column(read, text):
    assert read(text, ["y"]) == [[150, 225]]


@pytest.mark.parametrize(("gap", "joined"), [(" ", [1150, 2225]), (",", [1.15, 2.225])])
def test_a_row_name_that_may_be_part_of_the_number(read, gap, joined):
    text = f"y\n1{gap}150\n2{gap}225\n"
    with pytest.raises(InputError, match=r"line 2: .* row's name .*data.columns.*data.decimal"):
        read(text, ["y"])
    assert read(text, ["y"], decimal=",") == [joined]
    assert read(text, ["y"], columns=["row", "y"]) == [[150, 225]]


@pytest.mark.parametrize(
    "text",
    [
        "y\tsigma\n1.500\t0,5\n",
        "y;sigma\n1.500;0,5\n",
        'y,sigma\n1.500,"0,5"\n',
        "y\tunused\tsigma\n1.500\t0,5\t1\n",
        "y\tsigma\n1,500\t0.5\n",
    ],
)
def test_another_column_does_not_make_a_thousand(read, text):
    with pytest.raises(InputError, match=r"line 2: '1.500' .* set data\.decimal"):
        read(text)


@pytest.mark.parametrize(
    ("text", "y"),
    [
        ("y,sigma\n1.500,2\n", [1.5]),
        ("y;sigma\n1.500;0.5\n", [1.5]),
        ("y;sigma\n1,500;0,5\n", [1.5]),
        ('y,sigma\n"1,500",0.5\n', [1500]),
        ("y;sigma\n1.500;1\n2.000,5;1\n", [1500, 2000.5]),
        ("y;sigma\n1 500;1\n1\u202f234\u202f567;1\n", [1500, 1234567]),
    ],
)
def test_marks_with_one_reading(read, text, y):
    assert read(text)[0] == y


@pytest.mark.parametrize(
    "last", ["All,30,6", "Summe,30,6", "Gesamt:,30,1", "All,7.5,1.5", "Kaikki yhteensä,30,6"]
)
def test_a_labelled_row_of_totals(read, last):
    text = f"id,y,sigma\na,3,1\nb,8,2\nc,9,1\nd,10,2\n{last}\n"
    with pytest.raises(InputError, match=r"line 6, .* data\.totals"):
        read(text)
    assert read(text, totals=True)[0] == [3, 8, 9, 10]
    assert len(read(text, totals=False)[0]) == 5


@pytest.mark.parametrize("last", [",11,3", "c,11,3", "ALL,4,1"])
def test_a_row_that_may_be_totals_is_read_with_a_warning(read, last):
    with pytest.warns(UserWarning, match="line 4.* was read as data"):
        assert len(read(f"id,y,sigma\na,3,1\nb,8,2\n{last}\n")[0]) == 3


@pytest.mark.filterwarnings("error")
def test_ordinary_last_rows_get_no_warning(read):
    assert read("y\n0\n1\n0\n1\n", ["y"]) == [[0, 1, 0, 1]]
    assert read("type,y\nALL,3\nAML,4\nALL,8\n", ["y"]) == [[3, 4, 8]]


def test_true_and_false(read):
    assert read("y\nTRUE\nfalse\n", ["y"]) == [[1, 0]]


def test_an_ambiguous_mark_is_settled_by_the_option(read):
    text = "y;sigma\n1,250;2\n"
    with pytest.raises(InputError, match=r"line 2: '1,250' .* set data\.decimal"):
        read(text)
    assert (read(text, decimal=",")[0], read(text, decimal=".")[0]) == ([1.25], [1250])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y,sigma\n1,2\n,3\n", "line 3, column 'y': the cell is empty"),
        ("y,sigma\n1,NA\n", "line 2, column 'sigma': 'NA' is not a number"),
        ("y,sigma\n1,5,2\n", "line 2 has 3 cells, but the header has 2"),
        ("y,sd\n1,2\n", r"no column 'sigma'; found \['y', 'sd'\]"),
        ("y,y,sigma\n1,2,3\n", "2 columns named 'y'"),
        ("id,y,sigma\n1,2,1\n#3,400,1\n", "line 3 may be data or a comment"),
        ("id,y,sigma\na,2,1\nb,3,1\nTotal,5,2\n", "line 4, 'Total', sums up other rows"),
        ("y,sigma\n1,2\n#DIV/0!,1\n", "line 3, column 'y': '#DIV/0!' is not a number"),
        ("y,sigma\n1,150,1\n2,225,2\n", "3 cells, but the header has 2; .*data.columns"),
        ("y\tsigma\n7\t150\t1\n3\t225\t2\n", "3 cells, but the header has 2"),
        ("y,sigma\n1e999,1\n", "line 2, column 'y': '1e999' is too large"),
        ("y,sigma\n", "no rows"),
        ("", "is empty"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(read, text, message):
    with pytest.raises(InputError, match=f"table.csv: .*{message}"):
        read(text)


def test_a_list_of_columns_makes_rows_of_counts(tmp_path):
    (tmp_path / "votes.csv").write_text("a,b,c\n1,2,3\n4,5,6\n")
    (tmp_path / "votes.toml").write_text(
        'family = "dirichlet-multinomial"\nprior = { alpha = [1, 1] }\n'
        'data = { file = "votes.csv", y = ["c", "a"] }'
    )
    assert load_case(tmp_path / "votes.toml").posterior.alpha.tolist() == [10, 6]


SUBTOTALS = "site,y\nA,3\nA,4\nA Total,7\nB,1\nB,2\nB Total,3\n"


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (SUBTOTALS, "line 4, 'A Total', sums up other rows, as does line 7"),
        (SUBTOTALS.replace(" Total", " Yhteensä"), "line 4, 'A Yhteensä', sums up"),
        (SUBTOTALS.replace("A Total", "").replace("B Total", ""), "line 4 sums up"),
        ("year,y\n2019,3\n2019,4\n2019 Total,7\n2020,1\n", "line 4, '2019 Total'"),
        ("site,sex,y\nA,f,3\nA,m,4\nA,all,7\nB,f,1\nB,m,5\nB,all,6\n", "line 4, 'all'"),
        ("site,sex,y\nA,f,3\nA,m,4\nB,f,1\nB,m,5\nAll,f,4\nAll,m,9\n", "line 6, 'All'"),
        ("site,y\nA,3\nA,4\nA Average,3.5\nB,1\nB,8\n", "line 4, 'A Average'"),
        ("site,y\nA,3\nA,4\nA Count,2\nB,1\nB Count,1\n", "line 4, 'A Count'"),
        ("region,y\nAll regions,12\nA,3\nB,4\nC,5\n", "line 2, 'All regions'"),
        ("region,y\nTotal,14\nA,3\nB,4\nC,5\n", "line 2, 'Total'"),
        ("state,y\nAll states,12\nND,3\nSD,4\nTN,5\n", "line 2, 'All states'"),
        ("region,y\nWorld,14\nA,3\nB,4\nC,5\nD,2\n", "line 2, 'World', holds the sums"),
        ("id,y\n1,3.5\n2,4.5\n3,7\nMedian,4.5\nSD,1.8\n", "line 5, 'Median', .* line 6"),
        ("id,y\n1,3.5\n2,4.5\n3,7\nSEM,1.04\n", "line 5, 'SEM'"),
        ("id,y\n1,3.5\n2,4.5\n3,7\n4,8\nIQR,3\n", "line 6, 'IQR'"),
        ("id,y\n1,3.5\n2,4.5\n3,7\nCV %,36.1\n", "line 5, 'CV %'"),
        ("id,y\n1,3.5\n2,4.5\n3,7.25\nRange,3.75\n", "line 5, 'Range'"),
        ("site,y\nNorth,17\na,13\nb,4\nEast,2\nc,2\nSouth,12\nd,5\ne,7\nf,0\n", "lines 5 and 7"),
        ("site,y\na,0.1\nb,1.2\nNorth,1.3\nc,1.5\nd,2\nSouth,3.5\n", "line 4, 'North', .* 7"),
        ("site,sex,y\nA,,7\nA,f,3\nA,m,4\nB,,3\nB,f,1\nB,m,2\n", "line 2, 'A', .* line 5"),
        ("site,sex,y\nA,f,3\nA,m,4\nA,,7\nB,f,1\nB,m,2\nB,,3\n", "line 4, 'A', .* line 7"),
        ("id,y\n1,3.5\n2,4.5\n3,7\nMin,3.5\nMax,7\n", "line 5, 'Min', .* line 6"),
    ],
)
def test_a_summary_row_anywhere_is_named(read, text, named):
    with pytest.raises(InputError, match=named):
        read(text, ["y"])
    assert len(read(text, ["y"], totals=False)[0]) == text.count("\n") - 1


def test_leaving_out_the_grand_total_does_not_let_the_subtotals_in(read):
    with pytest.raises(InputError, match=r"'A Total', .* Remove every such row"):
        read(f"{SUBTOTALS}Grand Total,10\n", ["y"], totals=True)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "text",
    [
        "state,y\nND,3\nSD,9\nTN,4\n",
        "state,y\nND,2\nSD,4\nMN,6\nNE,2\nIA,6\n",
        "site,y\na,2\nb,1\nc,1\nd,3\ne,1\nf,2\n",
        "name,y\nAda,1\nBo,0\nMax,1\nZoe,0\n",
        "type,y\nAML,1\nAML,1\nALL,2\nAML,0\nAML,1\nALL,6\n",
        "measure,id,y\ntotal protein,a,1\ntotal protein,b,2\ntotal protein,c,4\n",
        "site,y\nA,3\n,3\nB,1\n,1\n",
        "y\n3\n1\n2\n",
    ],
)
def test_rows_that_only_look_like_summaries_are_data(read, text):
    assert read(text, ["y"]) == [[float(line[-1]) for line in text.splitlines()[1:]]]
