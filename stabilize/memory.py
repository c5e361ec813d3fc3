"""How much memory there is, and quick refusals of work that cannot fit in it."""

import contextlib
from pathlib import Path

import psutil

from stabilize.errors import InputError

_TOO_SMALL_TO_CHECK = 50e6


def available_memory() -> int:
    """Bytes that can still be used, under the caps of containers, schedulers and `ulimit`."""
    process = psutil.Process()
    used = process.memory_info()
    limits = [psutil.virtual_memory().available]
    if hasattr(process, "rlimit"):
        for resource, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.rss)):
            if (cap := process.rlimit(resource)[0]) > 0:
                limits.append(cap - taken)
    for path in _cgroup_limit_files():
        with contextlib.suppress(OSError, ValueError):  # no such group, or the limit is "max"
            limits.append(int(path.read_text()) - used.rss)
    return max(min(limits), 0)


def _cgroup_limit_files() -> list[Path]:
    """Where Linux keeps the limits of this process's control group and of those above it."""
    files = []
    with contextlib.suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controller, name = line.split(":", 2)
            if controller in ("", "memory"):
                limit = "memory.limit_in_bytes" if controller else "memory.max"
                group = Path(name.lstrip("/"))
                root = Path("/sys/fs/cgroup", controller)
                files += [root / folder / limit for folder in (group, *group.parents)]
    return files


def require_memory(n_bytes: float, what: str, way_out: str) -> None:
    """Refuse `what`, with the estimate and a way out, unless it fits."""
    if n_bytes > _TOO_SMALL_TO_CHECK and n_bytes > (available := available_memory()):
        raise InputError(
            f"{what} needs about {describe_bytes(n_bytes)} of memory, and "
            f"{describe_bytes(available)} is available. {way_out}"
        )


def describe_bytes(n_bytes: float) -> str:
    """A size as people write it."""
    for unit, size in (("TB", 1e12), ("GB", 1e9)):
        if n_bytes >= size:
            return f"{n_bytes / size:,.1f} {unit}"
    return f"{n_bytes / 1e6:.0f} MB"
