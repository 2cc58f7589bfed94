import logging
import sys

import pytest
from tiny import save_backbone, save_detector, save_verifier, write_rooms

import seensaid
from seensaid.cli import main


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEENSAID_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    return save_backbone(tmp_path_factory.mktemp("clip"), "clip")


@pytest.fixture(scope="session")
def vision_backbone(tmp_path_factory):
    return save_backbone(tmp_path_factory.mktemp("vit"), "vit")


@pytest.fixture(scope="session")
def verifier(tmp_path_factory):
    return save_verifier(tmp_path_factory.mktemp("blip"))


@pytest.fixture(scope="session")
def detector(tmp_path_factory):
    return save_detector(tmp_path_factory.mktemp("detr"))


@pytest.fixture(scope="session")
def rooms(tmp_path_factory):
    return write_rooms(tmp_path_factory.mktemp("rooms"), 64)


@pytest.fixture(scope="session")
def new_rooms(tmp_path_factory):
    return write_rooms(tmp_path_factory.mktemp("new-rooms"), 32, seed=1)


@pytest.fixture(scope="session")
def tagger(tmp_path_factory, rooms, backbone):
    out = tmp_path_factory.mktemp("tagger")
    return seensaid.train_tagger(rooms, out, backbone=backbone, epochs=4, learning_rate=0.02)


@pytest.fixture(scope="session")
def captioner(tmp_path_factory, rooms, backbone):
    out = tmp_path_factory.mktemp("captioner")
    settings = {"size": "tiny", "method": "plain", "epochs": 6, "batch_size": 16, "learning_rate": 0.005}
    return seensaid.train_captioner(rooms, out, backbone=backbone, **settings)


@pytest.fixture
def blank_curves(monkeypatch):
    """Drawing a learning curve takes longer than training a tiny model."""
    monkeypatch.setattr("seensaid.training.folder.plot_curve", lambda history, name, path: path.touch())


@pytest.fixture
def short_epochs(monkeypatch):
    """An epoch is one pass over the data, which is otherwise repeated up to `Schedule.least_steps`."""
    monkeypatch.setattr(
        "seensaid.training.loop._epoch_batches",
        lambda task, schedule, rng: task.batches(schedule.batch_size, rng),
    )


@pytest.fixture
def command(monkeypatch, capsys):
    """Run the command line in this process, for its exit code, output and errors."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["seensaid", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return (stop.value.code, *capsys.readouterr())

    log = logging.getLogger("seensaid")
    monkeypatch.setattr(log, "handlers", [])
    yield run
    log.setLevel(logging.NOTSET)
