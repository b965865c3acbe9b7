"""JSON files from SQL and C, embedded and on workers."""

import gzip
import json

from harness import read_parts

ROWS = 40_000


def long_file(nhctl, last):
    """Longer than what is sampled, and read in many splits."""
    nhctl.env["NH_SPLIT_BYTES"] = "200K"
    return [{"id": i, "user": {"name": f"u{i % 3}"}} for i in range(ROWS)] + [last]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def query(nhctl, text, **options):
    return [json.loads(line) for line in nhctl("sql", "--format", "json", text, **options).stdout.splitlines()]


def test_late_values_and_fields(anywhere):
    records = long_file(anywhere, {"id": 0.5, "user": {"age": 7}, "late": True})
    anywhere.write("in.jsonl", lines(records))
    anywhere.write("in.json", json.dumps(records, indent=1))
    for name in ("in.jsonl", "in.json"):
        assert query(anywhere, f"SELECT sum(id) s FROM '{name}'") == [{"s": sum(range(ROWS)) + 0.5}]
        assert query(anywhere, f"SELECT count(late) a, max(user.age) b FROM '{name}'") == [{"a": 1, "b": 7}]
        first = {"id": 0.0, "late": None, "user": {"age": None, "name": "u0"}}
        assert query(anywhere, f"SELECT * FROM '{name}' LIMIT 1") == [first]


def test_a_file_that_is_cut_short(anywhere):
    anywhere.write("in.json", lines(long_file(anywhere, {"id": 1}))[:-3])
    for selected in ("count(*)", "max(id)"):
        message = anywhere.fails("sql", f"SELECT {selected} FROM 'in.json'")
        assert f'in.json", line {ROWS + 1}: the file ends inside this record' in message


def test_compression_encoding_pipes_and_folders(nhctl):
    records = [{"name": "é", "tags": ["a", None]}, {"name": "z", "tags": []}]
    text = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    nhctl.write("in.ndjson.gz", gzip.compress(text.encode()))
    nhctl.write("wide.json", text.encode("utf-16"))
    assert query(nhctl, "TABLE 'in.ndjson.gz'") == records
    assert query(nhctl, "SELECT * FROM 'wide.json' WITH (encoding = 'UTF-16')") == records
    assert "UTF-16" in nhctl.fails("sql", "SELECT * FROM 'wide.json'")
    nhctl("sql", "--output", "out/k=1", "--format", "json", "--compression", "zstd", "TABLE 'in.ndjson.gz'")
    assert query(nhctl, "TABLE 'out'") == [{**record, "k": 1} for record in records]
    with nhctl.start("sql", "--output", "-", "--format", "json", "TABLE 'in.ndjson.gz'") as up:
        assert query(nhctl, "SELECT * FROM json.`-`", stdin=up.stdout) == records


def test_sql_can_give_a_schema(nhctl):
    nhctl.write("in.json", lines({"counts": {f"k{i}": i}} for i in range(10_001)))
    assert "give a schema" in nhctl.fails("sql", "TABLE 'in.json'")
    text = "SELECT sum(counts['k7']) n FROM 'in.json' WITH (schema = 'counts map<string, int>')"
    assert query(nhctl, text) == [{"n": 7}]
    assert "PARSE_SYNTAX_ERROR" in nhctl.fails("sql", "SELECT * FROM 'in.json' WITH (schema = 'a array<')")


def test_from_c(nhctl):
    nhctl.write("in.json", lines(long_file(nhctl, {"id": -1, "late": "x"})))
    source = """#include <nohassle.h>
        #include <stdio.h>
        int main(void) {
            nh_session *s = nh_open();
            nh_rows *rows = nh_collect(nh_filter(nh_read_json(s, "in.json"), "id < 0"));
            printf("%zu %s", nh_column_count(rows), nh_column_name(rows, 1));
            nh_write_text(nh_filter(nh_read_json(s, "in.json"), "id < 0"), "text");
            nh_write_json(nh_filter(nh_read_json(s, "in.json", "schema=id int, late string"), "id < 1"), "out");
            return nh_close(s);
        }"""
    assert nhctl("submit", nhctl.write("job.c", source)).stdout == "3 late"
    assert read_parts(nhctl.work / "text") == "-1\tx\t\n"
    assert read_parts(nhctl.work / "out") == '{"id":0}\n{"id":-1,"late":"x"}\n'
