import pytest

from validation import InputError, load_case
from validation._files.data_files import Layout, read_columns


@pytest.fixture
def read(tmp_path):
    def read(text, names=("y", "sigma"), decimal=None):
        (tmp_path / "table.csv").write_bytes(text.encode())
        columns = read_columns(tmp_path / "table.csv", list(names), Layout(decimal))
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
