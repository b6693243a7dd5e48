"""Device arrays, their views and their contents, and the host's arrays that stand beside them."""

from .ndarray import DeviceNDArray, device_array, device_array_like, to_device

#: Released pickles look for these here.
__all__ = ["DeviceNDArray", "device_array", "device_array_like", "to_device"]
