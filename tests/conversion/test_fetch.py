import zipfile

import pytest

from conversion.fetch import SOURCES, WHEEL_VARIABLE, FetchError, ensure_models


def test_a_failed_download_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.delenv(WHEEL_VARIABLE, raising=False)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    with pytest.raises(FetchError, match=f"(?s)pip failed.*pip download.*{WHEEL_VARIABLE}"):
        ensure_models(tmp_path)


def test_other_weights_are_refused(tmp_path, monkeypatch):
    wheel = tmp_path / "mediapipe.whl"
    monkeypatch.setenv(WHEEL_VARIABLE, str(wheel))
    with pytest.raises(FetchError, match="is not the wheel"):
        ensure_models(tmp_path)
    with zipfile.ZipFile(wheel, "w") as archive:
        for source in SOURCES.values():
            archive.writestr(source.member, b"other weights")
    with pytest.raises(FetchError, match="SHA-256"):
        ensure_models(tmp_path)
    assert not list(tmp_path.glob("*.onnx"))
