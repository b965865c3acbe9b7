"""Gives each pytest process a database of its own on the server that NH_TEST_POSTGRES names, and sessions on it."""

import os
import secrets
from urllib.parse import urlsplit

import psycopg
import pytest

from nohassle.sql import Session


@pytest.fixture(scope="session")
def url():
    """The database's URL, password included."""
    server = os.environ.get("NH_TEST_POSTGRES")
    if not server:
        pytest.fail("these tests need a server: export NH_TEST_POSTGRES=$(deploy/postgres.sh start)")
    name = f"test_{secrets.token_hex(6)}"
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        yield urlsplit(server)._replace(path=f"/{name}").geturl()
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def admin(url):
    """A psycopg connection that commits each statement. Fixtures that outlast a test keep their tables in a schema
    other than public."""
    with psycopg.connect(url, autocommit=True) as connection:
        yield connection


@pytest.fixture
def pg(admin):
    """That connection, for a test whose tables in the schema public go when it ends."""
    yield admin
    admin.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public; GRANT USAGE ON SCHEMA public TO PUBLIC")


@pytest.fixture
def connect(url, pg):
    """`connect(pushdown="never", workers=2)` gives a session on the database, which stops when the test ends."""
    sessions = []

    def start(**settings):
        sessions.append(Session(**{"warehouse": url, **settings}))
        return sessions[-1]

    yield start
    for session in sessions:
        session.stop()


@pytest.fixture
def spark(connect):
    return connect()


@pytest.fixture(params=["auto", "always", "never"])
def pushdown(request):
    """Runs a test once in each mode."""
    return request.param


@pytest.fixture
def jdbc(url):
    """The database's JDBC URL and properties."""
    parts = urlsplit(url)
    return f"jdbc:postgresql://{parts.hostname}:{parts.port}{parts.path}", {
        "user": parts.username,
        "password": parts.password,
    }
