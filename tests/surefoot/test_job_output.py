import subprocess
import sys

PROGRAM = """
import io, logging, os, sys
from surefoot.sweeps.job import send_output_to

class Console(io.TextIOBase):
    "Stands in for a Windows console's stream, which cannot write once its descriptor is a file's."
    def write(self, text):
        raise OSError(6, "The handle is invalid")

sys.stdout = sys.stderr = Console()
logging.getLogger("early").addHandler(logging.StreamHandler())
with open(sys.argv[1], "a") as log:
    send_output_to(log.fileno())
print("printed \\u00b1")
logging.getLogger("early").warning("logged")
os.write(1, b"from C\\n")
sys.exit("error: the last line")
"""


def test_all_output_reaches_the_log_past_a_windows_console(tmp_path):
    subprocess.run([sys.executable, "-c", PROGRAM, tmp_path / "log.txt"], check=False)
    lines = (tmp_path / "log.txt").read_text(encoding="utf-8").splitlines()
    assert lines == ["printed ±", "logged", "from C", "error: the last line"]
