"""The Python side of Warpglass, which the command brings to the programs that it starts, and the wheel installs."""

import os


def adapt_clients() -> bool:
    """Adapts the GPU clients that are imported from now on, and tells whether Warpglass started this program.

    The command sees to this as Python starts, except under `-I`, `-E` or `-S`. Without the command it does nothing.
    """
    if "WARPGLASS_SETTINGS" not in os.environ:
        return False
    from warpglass import _imports

    _imports.watch()
    return True
