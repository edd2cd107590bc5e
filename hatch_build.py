"""Puts the Lab extension in the wheel and the sdist. Where Node cannot build it, the package goes without."""

import shutil
import subprocess
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

BUILT = "labextension/dist"
INSTALLED = "share/jupyter/labextensions/acp-notebook"


class LabExtensionHook(BuildHookInterface):
    def initialize(self, version, build_data):
        is_from_sdist = Path(self.root, "PKG-INFO").exists()
        if not ((is_from_sdist and Path(self.root, BUILT).is_dir()) or self._build()):
            return
        if self.target_name == "sdist":
            build_data["artifacts"].append(f"/{BUILT}")
        else:
            build_data["shared_data"][BUILT] = INSTALLED

    def _build(self):
        source, npm = Path(self.root, "labextension"), shutil.which("npm") or "npm"
        try:
            # Only the bundler is needed. A developer's full install is left as it is.
            if not (source / "node_modules/@jupyter/builder").is_dir():
                subprocess.run([npm, "ci", "--omit=dev", "--ignore-scripts"], cwd=source, check=True)
            subprocess.run([npm, "run", "build"], cwd=source, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            self.app.display_warning(f"The Lab extension is left out. It needs Node 20.19 or newer to build: {error}")
            return False
        return True
