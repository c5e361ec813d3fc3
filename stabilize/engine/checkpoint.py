"""A folder of finished runs, from which an interrupted analysis resumes."""

import json
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stabilize.archive import DAMAGE, atomic_write, read_archive, write_archive
from stabilize.clusterers.fingerprint import fingerprint
from stabilize.clusterers.fitting import Failure
from stabilize.engine.job import Outcome, Task
from stabilize.errors import AnalysisError, InputError
from stabilize.text import listing

_MANIFEST = "checkpoint.json"
_PARTS = "*.runs"


class Checkpoint:
    """A manifest that says which analysis this is, and one file for each finished batch.

    Every part carries the manifest too, so that a damaged one is restored and a stray part is
    never mixed in.
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        if self.folder.exists() and not self.folder.is_dir():
            raise InputError(f"The checkpoint {self.folder} is a file. Name a folder.")
        self._identity = self._stored_identity()

    def _stored_identity(self) -> dict[str, Any]:
        try:
            identity = json.loads((self.folder / _MANIFEST).read_bytes())
            if fingerprint(json.dumps(identity["analysis"])) == identity["digest"]:
                return identity["analysis"]
        except (FileNotFoundError, KeyError, TypeError, ValueError):
            pass
        return next((part["analysis"] for part in self._parts()), {})

    def _parts(self) -> Iterator[dict[str, Any]]:
        for path in sorted(self.folder.glob(_PARTS)):
            try:
                yield read_archive(path)
            except (*DAMAGE, OSError):
                continue  # its runs are made again

    @property
    def seed(self) -> int | None:
        """The seed of the stored analysis, if there is one."""
        return self._identity.get("random_state")

    def refuse_if_different(self, identity: dict[str, Any]) -> None:
        """Compare the entries of `identity`, whose keys are the words for the message."""
        differing = [name for name in identity if self._identity.get(name) != identity[name]]
        if self._identity and differing:
            raise InputError(
                f"The checkpoint in {self.folder} is from another analysis: it differs in "
                f"{listing(differing)}. Name another folder, or delete this one to start again."
            )

    def open(self, identity: dict[str, Any]) -> Iterator[Outcome]:
        """Claim the folder for this analysis, and return the runs that it already holds."""
        self.refuse_if_different(identity)
        self._identity = identity
        manifest = {"analysis": identity, "digest": fingerprint(json.dumps(identity))}
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with atomic_write(self.folder / _MANIFEST) as file:
                file.write(json.dumps(manifest, indent=1).encode())
        except OSError as error:
            raise InputError(f"Cannot write to the checkpoint {self.folder}: {error}") from error
        return (
            Outcome(
                Task(*task),
                {
                    i: Failure(result) if isinstance(result, str) else result
                    for i, result in results
                },
                warnings,
            )
            for part in self._parts()
            if part["analysis"] == identity
            for task, results, warnings in part["outcomes"]
        )

    def store(self, outcomes: list[Outcome]) -> None:
        stored = [
            (
                task,
                [(i, r.message if isinstance(r, Failure) else r) for i, r in results.items()],
                warnings,
            )
            for task, results, warnings in outcomes
            # Running out of memory says nothing about the draw, so a resumed analysis retries.
            if not any(
                isinstance(r, Failure) and "MemoryError" in r.message for r in results.values()
            )
        ]
        path = self.folder / _PARTS.replace("*", uuid.uuid4().hex)
        try:
            write_archive(path, {"analysis": self._identity, "outcomes": stored})
        except OSError as error:
            raise AnalysisError(
                f"Cannot write to the checkpoint {self.folder}: {error.strerror or error}. The "
                "runs stored so far are kept, and the same call resumes once there is room."
            ) from error
