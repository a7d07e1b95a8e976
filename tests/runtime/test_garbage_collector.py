import subprocess
import sys
from importlib.util import find_spec

import pytest


@pytest.mark.skipif(not find_spec("triton"), reason="requires torch's Linux build")
def test_tuned_process_exits_without_leak_report():
    code = "from hero_data.runtime import process; process.tune_garbage_collector(); import triton"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert result.stderr == ""
