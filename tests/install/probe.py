"""What `check.py` runs in its virtual environment. An argument is the Gymnasium to expect."""

import importlib.util
import sys
import sysconfig
import warnings
from pathlib import Path

import gymnasium
from gymnasium.utils.env_checker import check_env

import agents
import dominoes_agents
import dominoes_env
from dominoes_agents.learning.config_file import find_config

site_packages = Path(sysconfig.get_path("purelib"))
for path in (dominoes_agents.__file__, dominoes_env.__file__, find_config("ppo-draw-2")):
    assert Path(path).is_relative_to(site_packages), f"{path} is not the installed one"
assert agents.OWNER == "someone else"
assert [path.name for path in (site_packages / "agents").iterdir()] == ["__init__.py"]
assert importlib.util.find_spec("pygame") is None, "it would have replaced the user's own"
assert sys.argv[1:] in ([], [gymnasium.__version__])
try:
    (site_packages / "dominoes_env/engine/__pycache__").mkdir()
except PermissionError:
    pass
else:
    sys.exit("site-packages can be written to")

warnings.filterwarnings("ignore", ".*forfeits")
check_env(gymnasium.make("dominoes_agents:Dominoes-v0").unwrapped, skip_render_check=True)
print(f"Gymnasium {gymnasium.__version__} accepts the installed environment")
