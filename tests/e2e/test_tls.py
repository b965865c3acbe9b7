"""Clusters over TLS: credentials, refusals and addresses."""

# Each worker fetches from the other, and the result takes several messages.
SHUFFLE = "SELECT id % 50000 AS k, count(*), max(concat('row ', id)) FROM range(400000) GROUP BY k ORDER BY k"
MANY_TASKS = {"NH_SPLIT_BYTES": "200K"}


def embedded_answer(nhctl):
    return nhctl("sql", "--format", "csv", SHUFFLE, env={"NH_COORDINATOR": ""}).stdout


def test_a_cluster_gives_the_embedded_answer(nhctl, tls_cluster):
    tls_cluster.start(worker_options=["--threads", 3])
    assert nhctl("sql", "--format", "csv", SHUFFLE, env=MANY_TASKS).stdout == embedded_answer(nhctl)
