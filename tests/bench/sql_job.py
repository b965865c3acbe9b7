"""sql_job.py QUERY OUTPUT: writes a query's answer through the Python package."""

import sys

from nohassle.sql import Session

Session().sql(sys.argv[1]).write.csv(sys.argv[2], header=True)
