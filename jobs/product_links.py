"""From a table, through a Python function, to a table.

export NH_WAREHOUSE=$(deploy/postgres.sh start)
nhctl explain jobs/product_links.py
nhctl submit jobs/product_links.py
"""

from operator import add
from urllib.parse import urlencode

from nohassle import DataSource
from nohassle.sql import Session


def link(item: str) -> str:
    product, model = item.split(", model ")
    return "/search?" + urlencode({"product": product, "model": model})


spark = Session()
# These three steps are compiled, and become one query.
waiting = (
    DataSource(spark.table("orders"))
    .filter(lambda order: order.status == "open")
    .map(lambda order: (order.item, 1))
    .reduce_by_key(add)
)
# This one runs in CPython.
links = waiting.map(lambda pair: (link(pair[0]), pair[1]))

links.to_df("link string, open_orders long").write.mode("overwrite").saveAsTable("product_links")
spark.table("product_links").orderBy("link").show(3, truncate=False)
