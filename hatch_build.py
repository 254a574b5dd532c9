"""The build hook that puts the converted face models into wheels and editable installs."""

import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class FaceModelsHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        sys.path.insert(0, self.root)
        from conversion.fetch import FetchError, ensure_models

        try:
            ensure_models(Path(self.root, "workers/mien/analysis/models"))
        except FetchError as error:
            raise SystemExit(str(error)) from None
