import subprocess
import sys
from pathlib import Path


def test_a_short_soak():
    command = [sys.executable, "-m", "benchmarks.soak", "--turns", "120", "--sessions", "3", "--seed", "2"]
    result = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "120 turns were right" in result.stdout and result.stderr == ""
