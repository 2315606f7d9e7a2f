"""The code in the README, the docs and the notebooks runs, and the API reference is current."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = {
    page.name: code
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (code := re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE))
}


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES)
def test_the_code_on_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    subprocess.run([sys.executable, "-c", "\n".join(PAGES[page])], cwd=tmp_path, check=True)


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs(path, tmp_path):
    import nbclient
    import nbformat

    notebook = nbformat.read(path, as_version=4)
    assert any(cell.get("outputs") for cell in notebook.cells), "Store the notebook with its outputs."
    nbclient.execute(notebook, cwd=tmp_path, timeout=600)


def test_the_api_reference_is_current():
    built = subprocess.run([sys.executable, "-X", "utf8", ROOT / "docs/build_api.py"], capture_output=True, check=True)
    stored = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    assert built.stdout.decode().splitlines() == stored.splitlines(), "Run: python docs/build_api.py > docs/api.md"
