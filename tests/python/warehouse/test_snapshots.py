"""Caches on disk of a warehouse's rows."""

from urllib.parse import urlsplit

from nohassle import DataSource


def test_a_cached_query_is_a_snapshot_until_it_is_refreshed(connect, pg, url, pushdown, tmp_path):
    def frame(refresh=False):
        table = connect(pushdown=pushdown).table("numbers")
        return [row.n for row in table.where("n > 1").cache(tmp_path / "rows", refresh).sort("n").collect()]

    def pipeline(refresh=False):
        table = connect(pushdown=pushdown).table("numbers").where("n > 1")
        return DataSource(table).map(lambda row: row.n).cache(tmp_path / "items", refresh).sort().tolist()

    pg.execute("CREATE TABLE numbers AS SELECT generate_series(1, 3) AS n")
    assert frame() == pipeline() == [2, 3]
    pg.execute("INSERT INTO numbers VALUES (4)")
    assert frame() == pipeline() == [2, 3]
    assert frame(refresh=True) == pipeline(refresh=True) == frame() == pipeline() == [2, 3, 4]
    assert not any(urlsplit(url).password.encode() in file.read_bytes() for file in tmp_path.glob("*/*"))


def test_another_database_is_another_input(connect, url, tmp_path):
    for database in (urlsplit(url).path[1:], "postgres"):
        parts = urlsplit(url)
        reader = connect().read.format("jdbc").option("query", "SELECT current_database()::text")
        reader.options(user=parts.username, password=parts.password)
        frame = reader.option("url", f"jdbc:postgresql://{parts.hostname}:{parts.port}/{database}").load()
        assert frame.cache(tmp_path / "name").first()[0] == database
