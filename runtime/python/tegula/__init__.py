"""Sequential code on whole tensors, which runs on every core and rank.

Under `mpirun`, rank 0 runs the script, and the other ranks work for it from this import on.
After `from tegula import *`, a job file runs unchanged.
"""

# There is no `__all__`: `import *` takes every public name here.

import typing as _typing

from tegula import _core, _lifetime

# On a rank that serves, this does not return.
_lifetime.begin()

from tegula import _dtypes
from tegula import linalg as linalg
from tegula import nn as nn
from tegula._arrays import *
from tegula._builtins import *
from tegula._checkpoints import *
from tegula._dtypes import *
from tegula._errors import *
from tegula._executables import *
from tegula._functions import *
from tegula._inspection import __array_api_version__ as __array_api_version__
from tegula._inspection import __array_namespace_info__ as __array_namespace_info__
from tegula._params import *
from tegula._profiles import *
from tegula._session import *
from tegula._tensor import *

__version__: str = _core.version

if not _typing.TYPE_CHECKING:

    def __getattr__(name):
        # The element type, which `import *` must not put in the place of Python's `bool`.
        if name == "bool":
            return _dtypes.DType("bool")
        raise AttributeError(f"module 'tegula' has no attribute '{name}'")
