"""Every example job, in every way to run."""

import csv
import io
import random
from collections import defaultdict

import pytest
from harness import JOBS, ROOT, read_parts, word_counts

WORD_COUNTS = pytest.mark.parametrize("job", ["wordcount.c", "wordcount_functions.c"])

REGIONS = """\
+------+------+-------+
|region|orders|revenue|
+------+------+-------+
|south |3     |102.25 |
|north |3     |86.25  |
|east  |3     |72.0   |
|west  |2     |42.0   |
+------+------+-------+
"""

PRODUCTS = """\
+----------+----+
|product   |sold|
+----------+----+
|mug, large|10  |
|strainer  |10  |
|kettle    |5   |
+----------+----+
"""


def random_text(distinct, total):
    rng = random.Random(7)
    letters = 'abcdefghijklmnopqrstuvwxyzé日",\\'
    words = ["".join(rng.choices(letters, k=rng.choice([1, 3, 7, 12, 13, 20, 70]))) for _ in range(distinct)]
    gaps = rng.choices([" ", "  ", "\t", "\n", "\r\n", " \n\n", "\v", "\f"], [60, 3, 3, 6, 1, 1, 1, 1], k=total)
    return "".join(word + gap for word, gap in zip(rng.choices(words, k=total), gaps, strict=True))


@pytest.fixture(scope="module")
def big_text():
    text = random_text(200_000, 400_000)
    return text, word_counts(text)


def test_every_example_is_tested():
    assert {job.name for job in JOBS.glob("*.*") if job.suffix != ".py"} == {
        "wordcount.c",
        "wordcount_functions.c",
        "sales.c",
        "sales.sql",
    }


@WORD_COUNTS
def test_word_count_of_the_sample(anywhere, job):
    result = anywhere("submit", JOBS / job, JOBS / "data/sample.txt", "out")
    assert (result.stdout, result.stderr) == ("", "")
    assert read_parts(anywhere.work / "out") == word_counts((JOBS / "data/sample.txt").read_text())
    assert [path.name for path in anywhere.work.iterdir()] == ["out"]


@WORD_COUNTS
def test_word_count_in_little_memory(deploy, big_text, job):
    """The distinct words alone take several times the limit."""
    nhctl = deploy(memory="2M")
    text, expected = big_text
    nhctl("submit", JOBS / job, nhctl.write("in.txt", text), "out", env={"NH_SPLIT_BYTES": "2M"})
    assert read_parts(nhctl.work / "out").splitlines() == expected.splitlines()


@WORD_COUNTS
@pytest.mark.parametrize(
    "tuning", [{"NH_BATCH_ROWS": 3}, {"NH_SPLIT_BYTES": 1000}, {"NH_OPTIMIZER": "off"}, {"NH_SIMD": "off"}], ids=str
)
def test_tuning_changes_no_answer(nhctl, job, tuning):
    text = random_text(500, 5000)
    nhctl("submit", JOBS / job, nhctl.write("in.txt", text), "out", env=tuning)
    assert read_parts(nhctl.work / "out") == word_counts(text)


@WORD_COUNTS
@pytest.mark.parametrize("text", ["", "\n \n", "no newline at the end end"])
def test_word_count_of_ordinary_oddities(nhctl, job, text):
    nhctl("submit", JOBS / job, nhctl.write("in.txt", text), "out")
    assert (nhctl.work / "out").is_dir()
    assert read_parts(nhctl.work / "out") == word_counts(text)


@WORD_COUNTS
def test_words_of_every_length_at_every_offset(nhctl, job):
    text = "".join(f"{' ' * indent}{'x' * size} y\n{'z' * size}\n" for indent in range(66) for size in range(140))
    nhctl("submit", JOBS / job, nhctl.write("in.txt", text), "out")
    assert read_parts(nhctl.work / "out") == word_counts(text)


@pytest.mark.parametrize("path", ["in", "in/*.txt"])
def test_folders_and_globs(nhctl, path):
    for name, text in {"a.txt": "one two", "b.txt": "two\n", "_skipped": "three", ".hidden.txt": "four"}.items():
        nhctl.write(f"in/{name}", text)
    nhctl("submit", JOBS / "wordcount.c", path, "out")
    assert read_parts(nhctl.work / "out") == "two\t2\none\t1\n"


def test_sales_in_c(anywhere):
    assert anywhere("submit", JOBS / "sales.c", JOBS / "data/sales.csv").stdout == REGIONS


def test_sales_in_sql(anywhere):
    assert anywhere("submit", "jobs/sales.sql", cwd=ROOT).stdout == REGIONS + PRODUCTS


def test_sales_written_in_little_memory(deploy):
    nhctl = deploy(memory="2M")
    rng = random.Random(3)
    rows = [
        (f'area "{rng.randrange(100_000)}",\nnorth', rng.randrange(-1, 9), rng.randrange(99)) for _ in range(150_000)
    ]
    text = io.StringIO()
    csv.writer(text).writerows([("region", "quantity", "price"), *rows])
    nhctl("submit", JOBS / "sales.c", nhctl.write("in.csv", text.getvalue()), "out", env={"NH_SPLIT_BYTES": "500K"})

    amounts = defaultdict(list)
    for region, quantity, price in rows:
        if quantity > 0:
            amounts[region].append(quantity * price)
    written = []
    for part in sorted((nhctl.work / "out").glob("part*")):
        with part.open(newline="") as lines:
            written += [(row["region"], int(row["orders"]), int(row["revenue"])) for row in csv.DictReader(lines)]
    totals = [(region, len(values), sum(values)) for region, values in amounts.items()]
    assert written == sorted(totals, key=lambda row: (-row[2], row[0]))
