"""How much of the host this process may use: its share of the memory and of the cores."""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_MEMBERSHIP, _CONTROL_GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# A control group's limit, its use, and its two lists of file pages, which the system can reclaim.
_MEMORY_NAMES = (
    ("memory.max", "memory.current", "active_file", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_active_file", "total_inactive_file"),
)
_QUOTA_NAMES = (("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us"))


def free_memory() -> int:
    """Bytes that this process can still fill, within the machine and any container or job."""
    import psutil

    rooms = [psutil.virtual_memory().available + psutil.swap_memory().free]
    for folder in _control_groups("memory"):
        for limit, used, *files in _MEMORY_NAMES:
            with contextlib.suppress(OSError, ValueError):  # the other version, or no limit
                room = int((folder / limit).read_text()) - int((folder / used).read_text())
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                rooms.append(room + sum(int(counts.get(name, 0)) for name in files))
    return max(min(rooms), 0)


def free_addresses() -> float:
    """Bytes that this process can still reserve under `ulimit -v` and `ulimit -d`."""
    import psutil

    process, rooms = psutil.Process(), [math.inf]
    if psutil.LINUX:
        used = process.memory_info()
        for kind, size in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                rooms.append(max(limit - size, 0))
    return min(rooms)


def cores() -> int:
    """The cores that this process may keep busy."""
    import joblib

    # joblib sees a container's quota, but not a job's or a service's.
    counts = [int(joblib.cpu_count())]
    for folder in _control_groups("cpu"):
        for names in _QUOTA_NAMES:
            with contextlib.suppress(OSError, ValueError):
                quota, period = map(int, " ".join((folder / n).read_text() for n in names).split())
                if quota > 0:
                    counts.append(math.ceil(quota / period))
    return min(counts)


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of this process's control group and of those above it, on Linux."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []:
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            path = PurePosixPath(name.lstrip("/"))
            for part in (path, *path.parents):
                yield _CONTROL_GROUPS / (controllers and controller) / part
