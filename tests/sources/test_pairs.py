import gzip

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest

from gramlet.errors import InputError
from gramlet.sources.pairs import read_pairs
from gramlet.sources.settings import PairSettings

SCORED = [("a big cat", "a large cat", 4.5), ("1999", "the year", 0.0)]
TABLE = pa.table(
    dict(zip(("sentence1", "sentence2", "score"), zip(*SCORED, strict=True), strict=True))
)


def read(source, scored=False, **settings):
    left, right, scores = read_pairs(source, PairSettings(**settings), scored=scored)
    columns = [left.strings(), right.strings()]
    return list(zip(*columns, *[scores.tolist()] * (not np.isnan(scores).all()), strict=True))


@pytest.mark.parametrize(
    "content",
    [
        "a big cat\ta large cat\t4.5\n1999\tthe year\t0",
        "4.500\ta big cat\ta large cat\n0\t1999\tthe year\n",
        "a big cat|||a large cat|||4.5\n\n1999 ||| the year ||| 0\n",
        '\ufeff"a big cat",a large cat,4.5\r\n,,\r\n1999, the year,0\r\n',
        "a big cat;a large cat;4,5\n1999;the year;0,0\n",
        "a big cat,a large cat,4.5,\n1999,the year,0,\n",
        "Pairs,,\n\nx,y,Mean rating\na big cat,a large cat,4.5\n1999,the year,0\n",
        '"a big cat" , "a large cat" , 4.5\n"1999" ,the year,"0" \n',
        '"a big cat" "a large cat" 4.5\n1999 "the year" 0\n',
        "s1,s2,score\na big cat,a large cat,4.5\ns1,s2,score\n1999,the year,0\n",
        "Pairs, rated, May\ns1,s2,score\na big cat,a large cat,4.5\n1999,the year,0\n",
        '{"s1": "a big cat", "s2": "a large cat", "sim": 4.5}\n'
        '{"s1": 1999, "s2": "the year", "sim": 0}',
        "pair_ID\tsentence_A\tsentence_B\trelatedness_score\tentailment_judgment\n"
        "1\ta big cat\ta large cat\t4.5\tNEUTRAL\n2\t1999\tthe year\t0\tNEUTRAL\n",
    ],
)
def test_every_layout_gives_the_same_scored_pairs(file, content):
    assert read(file("pairs.txt", content), scored=True) == SCORED


def test_typed_tables_and_tuples_give_the_same_pairs(file, tmp_path):
    pyarrow.parquet.write_table(TABLE, tmp_path / "pairs.parquet")
    lines = "\n".join(str(row).replace("'", '"') for row in TABLE.to_pylist())
    for source in (TABLE, SCORED, iter(SCORED), tmp_path / "pairs.parquet", file("a.jsonl", lines)):
        assert read(source) == SCORED
    assert read(TABLE.drop_columns("score")) == [pair[:2] for pair in SCORED]


def test_ppdb_and_lexicons_have_no_scores(file):
    ppdb = "[NN] ||| car ||| auto ||| PPDB2.0Score=4.1 ||| 0-0 ||| Equivalence\n"
    lexicon = gzip.compress(b"big large huge\n360.00 360\n")
    files = [file("ppdb", ppdb), file("lexicon.gz", lexicon), file("words", "cat feline \n")]
    expected = [("car", "auto"), ("big", "large"), ("big", "huge"), ("360.00", "360")]
    assert read(files) == [*expected, ("cat", "feline")]


def test_quotes_in_tab_separated_text_are_kept_unless_they_enclose_a_cell(file):
    path = file("sts.tsv", '1\t"Go," he said\t"open\n2\t"a ""b"""\tclose"\n')
    assert read(path) == [('"Go," he said', '"open', 1), ('a "b"', 'close"', 2)]


@pytest.mark.parametrize(
    ("content", "pair"),
    [
        ('"a;b",c\n', ("a;b", "c")),
        ('"a, b" "say ""c"""\n', ("a, b", 'say "c"')),
        ('" ""\n', ('"', '""')),
        ("猫\N{IDEOGRAPHIC SPACE}狗\n", ("猫", "狗")),
        ('"a" ||| "b|c"\n', ('"a"', '"b|c"')),
        ("a\r\tb\n", ("a", "b")),
    ],
)
def test_each_separator_keeps_its_cells_whole(file, content, pair):
    assert read(file("pairs.txt", content)) == [pair]


def test_a_quoted_cell_may_be_long(file):
    text = "long, " * 50_000 + "end"
    assert read(file("a.csv", f'"{text}",b\n')) == [(text, "b")]


@pytest.mark.parametrize("header", ["", ",old,new\n"])
def test_the_numbers_of_rows_are_not_scores(file, header):
    rows = "".join(f"{row},a{row},b{row}\n" for row in range(9))
    assert read(file("a.csv", header + rows)) == [(f"a{row}", f"b{row}") for row in range(9)]


@pytest.mark.parametrize("header", ["", "original\tparaphrase\n", "before\tafter\n"])
def test_a_pair_that_may_be_a_header_gets_a_warning(file, caplog, header):
    read(file("a.tsv", header + "a big cat\ta large cat\n"))
    assert ("line 1 was read as a pair" in caplog.text) == bool(header)


def test_a_pair_may_have_an_empty_text(file):
    path = file("a.csv", 'question1,question2,is_duplicate\nwhy?,"",0\na,b,TRUE\n')
    assert read(path, scored=True) == [("why?", "", 0), ("a", "b", 1)]


FIRMS = [f"{a} {b} ltd" for a in ("acme", "zen", "polar", "nova", "kite") for b in "vwxyz"]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["id,name", "acme,Acme Ltd", "zen,Zen Inc"], "holds ids"),
        ([f"{n},{name}" for n, name in enumerate(FIRMS)], "holds ids"),
        ([f"{name}\tC-{7 * n}\t9.5" for n, name in enumerate(FIRMS)], "holds ids"),
        (["Acme Widgets Ltd", "Zanzibar Coffee", "Polar Foods"], "one name in a list"),
        (["name,city", "Acme Ltd,Leeds"], "not known to hold texts"),
        (["City,Country", "lyon,france", "leeds,england"], "not known to hold texts"),
        (["river,sea", "Rhone,Mediterranean", "Volga,Caspian", "Oder,Baltic"], "not known to hold"),
        (["acme widgets ltd", "zanzibar coffee", "polar foods inc"], "one name in a list"),
        (["Ada King", "Alan Turing"], "one name in a list"),
        (["acme widgets", "globex", "polar foods", "zanzibar coffee"], "one name in a list"),
        (["acme widgets", "bank of leeds", "polar foods"], "one name in a list"),
        ([f"firm{chr(97 + n)} {name[-5:]}" for n, name in enumerate(FIRMS)], "one name in a list"),
        ([name[:-4].replace(" ", ", ") for name in FIRMS], "one name in a list"),
    ],
)
def test_no_pairs_are_made_up_from_ids_or_names(file, lines, message):
    with pytest.raises(InputError, match=f"{message}.*--text-column.*similar --among"):
        read(file("a.txt", "\n".join(lines)))


def test_a_few_lines_of_words_that_may_be_names_get_a_warning(file, caplog):
    assert len(read(file("a.txt", "big large\nlarge big huge\n"))) == 3
    assert len(read(file("b.csv", "city,town\ncountry,nation\n"))) == 2
    assert not caplog.text
    read(file("c.txt", "ada king\nalan turing\n"))
    assert "similar --among" in caplog.text


def test_numbered_columns_are_pairs_whatever_they_hold(file):
    path = file("a.txt", "1 one\n2 two\n3 three\n")
    assert read(path, text_column="1", paraphrase_column="2")[2] == ("3", "three")


def test_columns_can_be_named(file):
    numbered = {"text_column": "3", "paraphrase_column": "1", "score_column": "4"}
    assert read(file("a.tsv", "a\tx\tb\t2\n"), **numbered) == [("b", "a", 2)]
    path = file("a.csv", 'id,new,old\n1,"two\nlines",x\n')
    assert read(path, text_column="old", paraphrase_column="new") == [("x", "two\nlines")]
    with pytest.raises(InputError, match="there is no column 'older'"):
        read(path, text_column="older", paraphrase_column="new")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\tb\t1\nc\td\t2\ne\t3\n", "line 3: expected 3 cells"),
        ("a,b,1\nc,d,high\ne,f,2\n", "line 2: the score is 'high'"),
        ("a,b,nan\nc,d,1\n", "line 1: the score is 'nan'"),
        ('a,c,1\nc,"d,2\ne,f,3\n', "line 2: a cell opens with a quote"),
        ("x\ty\n", "line 1: expected two texts and a score"),
        ("the cat sat on the mat\nthe dog barked\n", "expected two texts and perhaps"),
        ("text,score\nx,4.5\ny,3.0\n", "line 1: expected two texts and perhaps"),
        ("\n \n", "there are no pairs"),
        ("text,paraphrase,score\n", "there are no pairs"),
    ],
)
def test_a_malformed_pair_names_its_line(file, content, message):
    with pytest.raises(InputError, match=message):
        read(file("pairs.txt", content), scored=True)


def test_a_malformed_tuple_names_its_place():
    with pytest.raises(InputError, match="item 2: expected"):
        read([("a", "b"), "ab"])
