"""What the array API standard lets a program ask about types and devices."""

from dataclasses import dataclass

from ._latten import Device, DType, Tensor, cuda_device_count, get_default_device

_SIGNED = [DType.int8, DType.int16, DType.int32, DType.int64]
_UNSIGNED = [DType.uint8, DType.uint16, DType.uint32, DType.uint64]
_FRACTION_BITS = {
    DType.float16: 10,
    DType.bfloat16: 7,
    DType.float32: 23,
    DType.float64: 52,
}
_KINDS: dict[str, list[DType]] = {
    "bool": [DType.bool],
    "signed integer": _SIGNED,
    "unsigned integer": _UNSIGNED,
    "integral": [*_SIGNED, *_UNSIGNED],
    "real floating": [*_FRACTION_BITS],
    "complex floating": [],
    "numeric": [*_SIGNED, *_UNSIGNED, *_FRACTION_BITS],
}


def isdtype(dtype: DType, kind: DType | str | tuple[DType | str, ...]) -> bool:
    """Whether `dtype` is a given type, or of a kind such as "integral"."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, one) for one in kind)
    if isinstance(kind, DType):
        return bool(dtype == kind)
    if kind not in _KINDS:
        raise ValueError(f"{kind!r} is not a kind of type; these are: {list(_KINDS)}")
    return dtype in _KINDS[kind]


def _type_of(given: DType | Tensor, kind: str) -> DType:
    dtype = given.dtype if isinstance(given, Tensor) else given
    if not isdtype(dtype, kind):
        raise ValueError(f"{dtype!r} is not {kind}")
    return dtype


@dataclass(frozen=True)
class FloatInfo:
    """The limits of a float type."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclass(frozen=True)
class IntegerInfo:
    """The limits of an integer type."""

    bits: int
    max: int
    min: int
    dtype: DType


def finfo(type: DType | Tensor, /) -> FloatInfo:
    """The limits of a float type, or of a tensor's."""
    dtype = _type_of(type, "real floating")
    bits, fraction = 8 * dtype.itemsize, _FRACTION_BITS[dtype]
    bias, eps = 2 ** (bits - fraction - 2) - 1, 2.0**-fraction
    largest = (2 - eps) * 2.0**bias
    return FloatInfo(bits, eps, largest, -largest, 2.0 ** (1 - bias), dtype)


def iinfo(type: DType | Tensor, /) -> IntegerInfo:
    """The limits of an integer type, or of a tensor's."""
    dtype = _type_of(type, "integral")
    bits = 8 * dtype.itemsize
    least = -(2 ** (bits - 1)) if dtype in _SIGNED else 0
    return IntegerInfo(bits, least + 2**bits - 1, least, dtype)


class Info:
    """The result of `__array_namespace_info__()`."""

    def capabilities(self) -> dict[str, bool | int]:
        """Which optional parts of the standard work."""
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": 8,
        }

    def default_device(self) -> Device:
        """Where new tensors go."""
        return get_default_device()

    def devices(self) -> list[Device]:
        """Every device that can be used."""
        gpus = [Device(f"cuda:{ordinal}") for ordinal in range(cuda_device_count())]
        return [Device("cpu"), *gpus]

    def default_dtypes(self, *, device: Device | None = None) -> dict[str, DType]:
        """The types of tensors that are made without naming one."""
        return {
            "real floating": DType.float32,
            "integral": DType.int64,
            "indexing": DType.int64,
        }

    def dtypes(
        self, *, device: Device | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """The types of the standard, which leaves out float16 and bfloat16."""
        return {
            dtype.name: dtype
            for dtype in DType
            if dtype not in (DType.float16, DType.bfloat16)
            and (kind is None or isdtype(dtype, kind))
        }
