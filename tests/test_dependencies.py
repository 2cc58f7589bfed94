import ast
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
PACKAGE_OF = {"PIL": "pillow", "iso639": "python-iso639", "upath": "universal-pathlib", "yaml": "pyyaml"}


def test_the_source_imports_only_what_users_install_and_nothing_is_pinned():
    extras = PROJECT["optional-dependencies"]
    listed = [line for name in extras if not name.startswith(("test", "lint")) for line in extras[name]]
    required = list(map(Requirement, PROJECT["dependencies"] + listed))
    modules = set()
    for path in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if isinstance(node, ast.ImportFrom) else [n.name for n in node.names]
                modules |= {name.partition(".")[0] for name in names}
    packages = {PACKAGE_OF.get(name, name.replace("_", "-")) for name in modules - sys.stdlib_module_names}
    # The last two are imported only for a caller who passes or asks for one of their objects.
    assert packages - {each.name for each in required} == {"seensaid", "datasets", "pandas"}
    assert not [each for each in required if "==" in str(each.specifier)]
