import hashlib
import re

from mien.analysis.networks import NAMES, PACKAGED
from mien.protocol.facs import ACTION_UNITS
from mien.protocol.info import Info


def test_info_describes_the_running_service(service):
    info = Info.model_validate_json(service.http.get("/v1/info").content)
    assert (info.broker, info.workers) == ("in-process", 1)
    files = {name: (PACKAGED / f"{name}.onnx").read_bytes() for name in NAMES}
    assert info.models == {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    assert [unit.key for unit in info.action_units] == [unit.key for unit in ACTION_UNITS]


def test_every_unit_has_a_figure_measured_on_the_shipped_network(service):
    units = service.http.get("/v1/info").json()["action_units"]
    assert [unit["key"] for unit in units if not unit["accuracy"]] == []


def test_openapi_types_every_response_and_message(service):
    response = service.http.get("/openapi.json")
    document = response.json()
    schemas = document["components"]["schemas"]
    assert set(re.findall(r'"#/components/schemas/([\w-]+)"', response.text)) <= schemas.keys()
    assert {"Start", "Ready", "Summary", "Problem", "Options"} <= schemas.keys()
    for operations in document["paths"].values():
        for operation in operations.values():
            for answer in operation["responses"].values():
                for kind, media in answer.get("content", {}).items():
                    assert "$ref" in media["schema"] or kind == "*/*"
    assert "picture's right" in schemas["Pose"]["properties"]["yaw"]["description"]


def test_the_api_page_loads_nothing_from_elsewhere(service):
    page = service.http.get("/docs").text
    assets = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert assets
    assert all(asset.startswith("/") for asset in assets)
    assert {service.http.get(asset).status_code for asset in assets} == {200}
