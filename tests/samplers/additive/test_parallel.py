import _thread
import signal
import threading

import joblib
import pytest
from fits import problem, quick_fit

from pacbayes.samplers.additive import progress

X, y = problem()


def test_threads_give_the_same_draws():
    assert quick_fit(X, y, n_jobs=2).idata_.equals(quick_fit(X, y, n_jobs=1).idata_)


@pytest.mark.slow
@pytest.mark.parametrize("family", ["gaussian", "student_t"])
def test_a_dask_cluster_gives_the_same_draws(family):
    from distributed import Client

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with Client(**options) as client, joblib.parallel_config(backend="dask"):
        remote = quick_fit(X, y, family=family, draws=300, n_jobs=-1)
        tasks = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(tasks.values()) >= 2
    assert remote.idata_.equals(quick_fit(X, y, family=family, draws=300).idata_)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_interrupt_stops_every_chain(n_jobs, monkeypatch, request):
    # A shell's background job ignores SIGINT, and the fit would then run until memory ran out.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous))
    update, once, runners = progress.Progress.update, threading.Lock(), set()

    def interrupt_once(shown, sweeps):
        update(shown, sweeps)
        runners.add(threading.current_thread())
        if once.acquire(blocking=False):
            _thread.interrupt_main()

    monkeypatch.setattr(progress.Progress, "update", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        quick_fit(X, y, tune=10**8, n_jobs=n_jobs)
    for runner in runners - {threading.main_thread()}:
        runner.join(30)
        assert not runner.is_alive()


def test_a_long_fit_shows_its_progress(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "_UPDATE_SECONDS", 0)
    quick_fit(X, y, family="gaussian", max_thin=1)
    assert "600 of 600 sweeps" in capsys.readouterr().err
