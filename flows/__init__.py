"""Prefect flows over the library."""

import os

# Prefect and Ray read these variables at import. They disable telemetry.
os.environ["DO_NOT_TRACK"] = "1"
os.environ["PREFECT_SERVER_ANALYTICS_ENABLED"] = "false"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
