"""The status page, in a browser, on a real cluster."""

import itertools
import os

from harness import wait_until
from status import Status

MARKUP = '</pre><img src=x onerror=alert(1)><script>alert(2)</script>"&amp;'
GROUPS = "SELECT id % 7 AS k, count(*) FROM range(100000) GROUP BY k"


def test_getting_in(page, status):
    page.driver.get(status.url)
    page.find("#sign-in input").send_keys("wrong\n")
    page.wait_for("#sign-in", "does not accept")
    page.find("#sign-in input").clear()
    page.find("#sign-in input").send_keys(status.link + "\n")
    page.wait_for("#jobs", "No jobs yet")
    page.wait_for("#workers", "No workers yet")

    page.run("sessionStorage.clear()")
    page.driver.get("about:blank")
    page.driver.get(status.link)
    page.wait_for("#jobs")
    assert status.token not in page.driver.current_url and not page.driver.get_cookies()
    page.driver.refresh()
    page.wait_for("#jobs")
    page.run("location.hash = '#/jobs/9'")
    page.wait_for("main", "There is no job 9")
    assert all(
        url.startswith(status.url)
        for url in page.run("return performance.getEntriesByType('resource').map(it => it.name)")
    )

    light = page.each("body", "getComputedStyle(it).backgroundColor")
    page.prefer("dark")
    assert page.each("body", "getComputedStyle(it).backgroundColor") != light


def test_a_job_is_followed_live_and_through_a_restart(nhctl, tls_cluster, page, status):
    job = nhctl.start("sql", "--split-bytes", "64K", GROUPS)
    wait_until(lambda: status.json("/api/cluster")["jobs"])
    page.driver.get(status.link)
    page.find("#jobs a").click()
    page.wait_for(".headline .badge", "running")
    page.find("a.stage.waiting:last-child").click()
    page.wait_for(".details pre", "ggregate")
    page.run("getSelection().selectAllChildren(document.querySelector('h1'))")

    tls_cluster.start_worker()
    nhctl.finish(job)
    page.wait_for(".headline .badge", "done")
    assert page.run("return getSelection().toString()") == GROUPS
    assert page.each(".stage.done .bar", "it.ariaValueNow") == ["100", "100"]
    assert "7 rows" in page.each(".stage")[1] and len(page.each(".graph path")) == 1
    record = status.json("/api/jobs/1")["job"]
    assert len(page.each("rect")) == record["stages"][1]["task_count"]
    page.find(".details a").click()
    wait_until(lambda: len(page.each("rect")) == len(record["attempts"]))
    assert page.each(".log .text") == [line["text"] for line in record["log"]]

    tls_cluster.kill(status.coordinator)
    page.wait_for("#notice", "not answering")
    assert page.each("h1") == [GROUPS]
    Status(tls_cluster, address=status.address[1])
    page.wait_for("#connection", "live")
    assert page.each("#notice") == [""]


def test_markup_stays_text(nhctl, tls_cluster, page, status):
    tls_cluster.start_worker()
    query = f"SELECT raise_error(concat('{MARKUP}', id)) AS `{'w' * 300}` FROM range(1)"
    nhctl.fails("sql", query)
    pushed = f"SELECT count(*) FROM information_schema.sql_parts WHERE feature_name = '{MARKUP}'"
    nhctl("sql", pushed, env={"NH_WAREHOUSE": os.environ["NH_TEST_POSTGRES"]})

    def check(*selectors):
        for selector in selectors:
            page.wait_for(selector, MARKUP)
        assert not page.each("main img, main script")
        for width in 360, 1200:
            page.resize(width)
            assert page.fits_the_window()

    page.driver.get(status.link)
    check("#jobs a", "#jobs .clip.quiet")
    page.find("#filter").send_keys("FAILED onerror")
    assert page.each("#jobs a", "it.title") == [query]
    page.show_job(1)
    page.find("a.stage.failed").click()
    check("h1", "#error pre", ".details pre", ".log .error")
    assert len(page.each("rect.failed")) == 1
    page.show_job(2)
    check("#sql pre")


def test_a_hundred_stages_and_thousands_of_tasks(nhctl, tls_cluster, page, status):
    tls_cluster.start_worker("--threads", 2)
    branches = [f"SELECT max(id + {i}) AS n FROM range(200000) GROUP BY id % 2" for i in range(50)]
    nhctl("sql", "--split-bytes", "32K", f"SELECT n, count(*) FROM ({' UNION ALL '.join(branches)}) GROUP BY n")
    job = status.json("/api/jobs/1")["job"]
    assert len(job["stages"]) >= 100 and len(job["attempts"]) > 1000 and job["attempts_left_out"] > 0
    page.driver.get(status.link)
    page.show_job(1)
    assert len(page.each("rect")) == len(job["attempts"])
    page.wait_for("#tasks .aside", "not kept")

    boxes = page.each(".stage", "it.getBoundingClientRect().toJSON()")
    for stage, box in zip(job["stages"], boxes, strict=True):
        assert all(boxes[source - 1]["right"] < box["left"] for source in stage["inputs"])
    for a, b in itertools.combinations(boxes, 2):
        assert a["left"] != b["left"] or a["bottom"] < b["top"] or b["bottom"] < a["top"]
    page.find(".strip a:nth-child(99)").click()
    page.wait_for(".details h3", "Stage 99")
    wait_until(lambda: page.each(".graph", "it.scrollTop") != [0])
    page.resize(360)
    assert page.fits_the_window()
