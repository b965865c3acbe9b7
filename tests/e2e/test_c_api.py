"""nohassle.h, through the cases of jobs/verbs.c, and the ways to build a C job."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import BUILD, JOBS, TEST_JOBS, read_parts, sanitizer_flags, word_counts

VERBS = TEST_JOBS / "verbs.c"
SAMPLE = JOBS / "data/sample.txt"
LINK = [f"-L{BUILD}/lib", "-lnohassle"]

ROWS = {
    "sql steps": ["w", "34", "33", "23", "12", "11"],
    "map": [
        "label|twice|half|other",
        "ann has 3 of them|6|0.75|false",
        "-|-|-|-",
        "-|-|-|-",
        "ann has 1 of them|2|-2.0|true",
    ],
    "nullable": ["was_null|root", "-|-", "a string that is long|-", "-|0.5", "-|-"],
    "with column": ["name|x", "ann|9", "-|4", "émile|-", "ann|1"],
    "with columns": ["n|text"] + [f"-{n}|from a reused buffer {i}" for n in (3, 2, 1) for i in range(n)],
    "filter": ["n", "3", "1"],
    "many": ["count(1)|max(text)", "100000|from a reused buffer 99999"],
    "order": ["k|text|parts"] + [f"{k}|{','.join(map(str, range(k, 3000, 3)))}|1000" for k in range(3)],
    "ends": ["k|first|last", "0|0|2997", "1|1|2998", "2|2|2999"],
    "reduce nulls": ["name|n", "-|2", "ann|3", "émile|-"],
    "reduce nullable": ["n", "-"],
    "reduce nothing": ["text|parts", "-|-"],
    "recover": ["UNRESOLVED_COLUMN.WITH_SUGGESTION", "name", "ann"],
    "values": ["7 7 2.25 1 1 4", "0 counted 4", "1 counted 4", "id"],
    "join": ["id|before", "0|-", "1|0", "2|1"],
    "join using": ["id", "3", "4"],
    "view": ["id|odd", "2|0", "2|1"],
    "union": ["id", "1", "1", "2"],
    "by name": ["a|b", "1|2", "4|3"],
    "intersect": ["id", "0", "0", "2"],
    "except": ["id", "0", "1", "2", "2"],
    "distinct": ["id", "0", "0", "1", "1", "2"],
    "rollup": ["odd|n", "-|6", "0|3", "1|3"],
    "cube": ["n", "12"],
    "pivot": ["id|0|1", "0|0|1", "1|1|2", "2|2|3"],
    "unpivot": ["k|name|value", "1|a|2", "1|b|3"],
    "sample": ["half", "true"],
    "partitions": ["id", "2", "1", "0"],
}

ERRORS = {
    "raise": r'nh_collect: function "refuses" failed: cannot take 4321',
    "twice": r'"emits_twice" failed: it emitted twice',
    "half a character": r'"first_byte" emitted a string that is not UTF-8',
    "wrong kind": r'nh_filter: this step takes an NH_FILTER, but "square" is an NH_MAP',
    "missing input": r'UNRESOLVED_COLUMN.*nh_map: .*"n"',
    "fraction": r"DATATYPE_MISMATCH.*nh_map: .*square.*double",
    "first error": r"verbs\.c:\d+: nh_where: .*nmae.*did you mean",
    "join kind": r'UNSUPPORTED_JOIN_TYPE.*nh_join: .*"sideways"',
    "misread": r'nh_get_int64 cannot read column "name" of type string',
}


def compile_c(nhctl, *args):
    subprocess.run(["cc", *sanitizer_flags(), f"-I{BUILD}/include", *args], cwd=nhctl.work, check=True)


@pytest.mark.parametrize("env", [{}, {"NH_WORKERS": 2, "NH_BATCH_ROWS": 7}], ids=["embedded", "workers"])
@pytest.mark.parametrize("case", ROWS)
def test_rows(nhctl, case, env):
    assert nhctl("submit", VERBS, case, env=env).stdout.splitlines() == ROWS[case]


@pytest.mark.parametrize("case", ERRORS)
def test_errors(nhctl, case):
    assert re.search(ERRORS[case], nhctl.fails("submit", VERBS, case))


def test_show_write_and_read_back(nhctl):
    shown = ["+----+---+", "|name|n  |", "+----+---+", "|ann |3  |", "+----+---+", "only showing top 1 row"]
    read_back = ["name|n", "ann|3.0", "-|2.0", "émile|-", "ann|1.0"]
    assert nhctl("submit", VERBS, "files").stdout.splitlines() == shown + read_back
    assert read_parts(nhctl.work / "text") == "ann\t3\n\t2\némile\t\nann\t1\n"
    assert read_parts(nhctl.work / "csv") == "name;n\nann;3\n;2\némile;\nann;1\n"


def test_folders_and_modes(nhctl):
    job = nhctl.write(
        "job.c",
        """#include <nohassle.h>
        int main(void) {
            nh_session *s = nh_open();
            nh_frame *rows = nh_sql(s, "SELECT id, id % 2 AS `a key`, 'x' FROM range(3)");
            nh_write_text(rows, "out", "partitionBy=`a key`");
            nh_write_text(rows, "out", "mode=ignore");
            nh_write_text(nh_filter(rows, "id = 1"), "out", "partitionBy= a key ", "mode=append");
            return nh_close(s);
        }""",
    )
    nhctl("submit", job)
    assert [read_parts(nhctl.work / f"out/a key={key}") for key in (0, 1)] == ["0\tx\n2\tx\n", "1\tx\n1\tx\n"]


def test_a_late_fraction_is_not_cut_to_fit_a_function(nhctl):
    nhctl.write("in.csv", "n\n" + "1\n" * 2_000_000 + "2.5\n" + "1\n" * 1_000_000)
    assert "DATATYPE_MISMATCH" in nhctl.fails("submit", VERBS, "widened")


def test_a_reducer_sees_values_in_order_across_tasks(anywhere):
    job = anywhere.write(
        "job.c",
        """#include <nohassle.h>
        NH_REDUCE(follow, (int64_t first, int64_t last)) {
            if (b.first != a.last + 1)
                nh_raise("out of order");
            nh_emit(a.first, b.last);
        }
        int main(void) {
            nh_session *s = nh_open();
            nh_frame *rows = nh_map(nh_read_csv(s, "in.csv"), "id % 500 k, id div 500 first, id div 500 last");
            nh_persist(nh_reduce(nh_reduce_by_key(rows, "k", follow), "count(*), max(first), min(last)"), "out");
            return nh_close(s);
        }""",
    )
    anywhere.write("in.csv", "id\n" + "".join(f"{i}\n" for i in range(100_000)))
    anywhere("submit", job, env={"NH_SPLIT_BYTES": "20K"})
    assert read_parts(anywhere.work / "out") == "500\t0\t199\n"


def test_jobs_with_equal_function_names_share_workers(nhctl, start_cluster):
    start_cluster()

    def run(number):
        source = f"""#include <nohassle.h>
            NH_MAP(f, (int64_t id), (int64_t n)) {{ nh_emit({number}); }}
            int main(void) {{
                nh_session *s = nh_open();
                nh_persist(nh_reduce(nh_map(nh_range(s, 0, 3000000), f), "min(n), max(n)"), "out{number}");
                return nh_close(s);
            }}"""
        nhctl("submit", nhctl.write(f"job{number}.c", source))
        return read_parts(nhctl.work / f"out{number}")

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run, range(4))) == [f"{n}\t{n}\n" for n in range(4)]


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ("return 0;", 0, ""),
        ("return 2;", 2, ""),
        ("exit(77);", 1, ""),
        ("return 256;", 1, ""),
        ("nh_count(nh_range(nh_open(), 0, 5)); exit(0);", 0, ""),
        ('nh_sql(nh_open(), "SELECT x"); return 0;', 1, "UNRESOLVED_COLUMN"),
        ('nh_session *s = nh_open(); nh_sql(s, "SELECT x"); nh_close(s); return 0;', 1, "UNRESOLVED_COLUMN"),
    ],
)
def test_exit_status_of_a_job(nhctl, body, status, message):
    job = nhctl.write("job.c", f"#include <nohassle.h>\n#include <stdlib.h>\nint main(void) {{ {body} }}\n")
    errors = nhctl("submit", "--workers", 1, job, status=status).stderr
    assert message in errors and errors.count("nhctl: ") == bool(message)


@pytest.mark.parametrize("libraries", [[], LINK], ids=["unlinked", "linked"])
def test_a_compiled_job(anywhere, libraries):
    compile_c(anywhere, "-shared", "-fPIC", JOBS / "wordcount_functions.c", "-o", "job.so", *libraries)
    anywhere("submit", "job.so", SAMPLE, "out")
    assert read_parts(anywhere.work / "out") == word_counts(SAMPLE.read_text())


@pytest.mark.parametrize(("job", "workers"), [("wordcount_functions.c", ""), ("wordcount.c", "2")])
def test_a_program_linked_to_the_library(nhctl, job, workers):
    compile_c(nhctl, JOBS / job, "-o", "program", *LINK, f"-Wl,-rpath,{BUILD}/lib")
    nhctl(SAMPLE, "out", program=nhctl.work / "program", env={"NH_WORKERS": workers})
    assert read_parts(nhctl.work / "out") == word_counts(SAMPLE.read_text())


def test_a_programs_functions_cannot_be_shipped(nhctl):
    compile_c(nhctl, JOBS / "wordcount_functions.c", "-o", "program", *LINK, f"-Wl,-rpath,{BUILD}/lib")
    result = nhctl(SAMPLE, "out", program=nhctl.work / "program", env={"NH_WORKERS": 2}, status=1)
    assert "tokenise" in result.stderr and "nhctl submit" in result.stderr


def test_the_header_is_clean_c11(nhctl):
    compile_c(nhctl, "-std=c11", "-O2", "-Wall", "-Wextra", "-Wshadow", "-Wpedantic", "-Werror", "-c", VERBS)
    assert (nhctl.work / "verbs.o").exists()


def test_the_library_exports_only_the_public_api():
    listing = subprocess.check_output(["nm", "-D", "--defined-only", BUILD / "lib/libnohassle.so"], text=True)
    declared = re.findall(r"^\w.*\b(nh_\w+)\(", (BUILD / "include/nohassle.h").read_text(), re.MULTILINE)
    assert {line.split()[-1] for line in listing.splitlines()} == set(declared)


@pytest.mark.parametrize("workers", ["", "2"])
def test_a_function_that_crashes_fails_the_job(nhctl, workers):
    job = nhctl.write(
        "job.c",
        """#include <nohassle.h>
        #include <stdlib.h>
        NH_FILTER(crash, (int64_t id)) { abort(); }
        int main(void) {
            nh_session *s = nh_open();
            nh_persist(nh_filter(nh_range(s, 0, 10), crash), "out");
            return nh_close(s);
        }""",
    )
    assert "abort" in nhctl.fails("submit", job, env={"NH_WORKERS": workers}).lower()
