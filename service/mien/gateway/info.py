"""The answer to `GET /v1/info`."""

from importlib.metadata import version
from pathlib import Path

from pydantic import BaseModel

from mien.gateway.switchboard import Switchboard
from mien.protocol.facs import ACTION_UNITS, EMOTIONS
from mien.protocol.info import Accuracy, ActionUnitInfo, Info, Limits
from mien.protocol.limits import Capacity

VERSION = version("mien")
MEASURED_FILE = Path(__file__).with_name("accuracy.json")


class Measured(BaseModel):
    """Written by benchmarks/action_units.py."""

    expression_sha256: str
    action_units: dict[str, Accuracy]


def shared_models(board: Switchboard) -> dict[str, str]:
    """The digests on which all workers agree."""
    sets = [set(worker.models.items()) for worker in board.workers.values()]
    return dict(sorted(set.intersection(*sets))) if sets else {}


def describe_service(board: Switchboard, capacity: Capacity, *, emotion: bool) -> Info:
    workers, models = list(board.available.values()), shared_models(board)
    devices = {worker.device for worker in workers}
    measured = Measured.model_validate_json(MEASURED_FILE.read_bytes())
    accuracy = (
        measured.action_units if models.get("expression") == measured.expression_sha256 else {}
    )
    return Info(
        version=VERSION,
        broker=board.broker.kind,
        workers=len(workers),
        device="mixed" if len(devices) > 1 else next(iter(devices), None),
        models=models,
        limits=Limits(**capacity.model_dump()),
        action_units=[
            ActionUnitInfo(
                key=u.key, name=u.name, region=u.region, sided=u.sided, accuracy=accuracy.get(u.key)
            )
            for u in ACTION_UNITS
        ],
        emotions=list(EMOTIONS) if emotion else [],
    )
