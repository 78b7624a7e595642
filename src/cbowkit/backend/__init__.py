"""All that differs between array libraries. `backend_of(x)` gives the `Backend` of an array.

Only this folder asks which library an array belongs to.
"""

from cbowkit.backend.dispatch import as_array as as_array
from cbowkit.backend.dispatch import backend_of as backend_of
from cbowkit.backend.dispatch import current_device as current_device
from cbowkit.backend.dispatch import device_of as device_of
from cbowkit.backend.dispatch import is_array as is_array
from cbowkit.backend.dispatch import is_on_cpu as is_on_cpu
from cbowkit.backend.dispatch import is_traced as is_traced
from cbowkit.backend.dispatch import matmul as matmul
from cbowkit.backend.dispatch import namespace_of as namespace_of
from cbowkit.backend.dispatch import put_beside as put_beside
from cbowkit.backend.dispatch import rows_at as rows_at
from cbowkit.backend.dispatch import summable as summable
from cbowkit.backend.dispatch import to_numpy as to_numpy
from cbowkit.backend.dispatch import viewed as viewed
from cbowkit.backend.opening import BACKENDS as BACKENDS
from cbowkit.backend.opening import BackendError as BackendError
from cbowkit.backend.opening import anchor_for as anchor_for
from cbowkit.backend.opening import get_backend as get_backend
from cbowkit.backend.protocol import Array as Array
from cbowkit.backend.protocol import Backend as Backend
from cbowkit.backend.protocol import Namespace as Namespace
from cbowkit.backend.transforms import elementwise as elementwise
from cbowkit.backend.transforms import jitted as jitted
from cbowkit.backend.transforms import on_device_of as on_device_of
from cbowkit.backend.transforms import register_pytree as register_pytree
