"""The commands as Python functions: `import sclerobench.api as bench`.

Keywords are the commands' flags, with underscores. Faults in the input raise `BenchError`.
"""

import lazy_loader

# The names are in __init__.pyi. Each is imported at its first use, so a command loads only its own.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
