from pathlib import Path

ROOT = Path(__file__).parents[1]


def pytest_sessionstart(session):
    """numba does not notice an edit to a function that a cached kernel calls from another file."""
    if not hasattr(session.config, "workerinput"):
        edited = max(source.stat().st_mtime for source in ROOT.glob("samplers/*/*.py"))
        for index in [*ROOT.glob("samplers/**/*.nbi"), *ROOT.glob("models/**/*.nbi")]:
            if index.stat().st_mtime < edited:
                index.unlink()
