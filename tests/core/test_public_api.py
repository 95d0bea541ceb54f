"""What `import ampbook` exposes and loads."""

import pkgutil
import subprocess
import sys

import scipy

import ampbook as ab


def test_no_module_is_shadowed_by_a_public_name():
    modules = {module.name for module in pkgutil.iter_modules(ab.__path__)}
    assert not modules & {name for name in ab.__all__ if callable(getattr(ab, name))}


def test_import_loads_no_optional_dependency():
    code = "import sys, ampbook; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "ampbook.algorithm" in loaded
    assert not loaded & {"matplotlib", "ipywidgets", "IPython", "nbgrader"}
    # Each is slow to import, and every notebook that is graded would pay for it.
    assert not loaded & {f"scipy.{name}" for name in scipy.submodules}
