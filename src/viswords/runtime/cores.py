"""How many cores this process may use."""

import contextlib
import os

_QUOTA_FILES = ("/sys/fs/cgroup/cpu.max", "/sys/fs/cgroup/cpu/cpu.cfs_quota_us")
_NO_QUOTA = ("max", "-1")


def usable_cores() -> int:
    """The cores that the process may run on, or fewer under a container's CPU quota."""
    # Importing joblib takes a twentieth of a second, so only a process with a quota pays for it.
    if "LOKY_MAX_CPU_COUNT" in os.environ or _has_quota():
        import joblib

        return int(joblib.cpu_count())
    return os.process_cpu_count() or 1


def _has_quota() -> bool:
    for path in _QUOTA_FILES:
        with contextlib.suppress(OSError), open(path) as setting:  # noqa: PTH123
            if not setting.read().startswith(_NO_QUOTA):
                return True
    return False
