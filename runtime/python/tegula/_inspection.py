"""What the array API standard lets a library ask of Tegula."""

from tegula import _core
from tegula._dtypes import FLOATS, INTEGERS, DType, float64, int64

__array_api_version__ = "2024.12"


class __array_namespace_info__:
    """Tegula's abilities, devices and element types."""

    def capabilities(self) -> dict[str, bool | None]:
        return {"boolean indexing": False, "data-dependent shapes": False, "max dimensions": None}

    def default_device(self) -> str:
        return _core.current_device()

    def devices(self) -> list[str]:
        return sorted({"cpu", self.default_device()})

    def default_dtypes(self, *, device: str | None = None) -> dict[str, DType]:
        return {"real floating": float64, "integral": int64, "indexing": int64}

    def dtypes(
        self, *, device: str | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        every = (DType("bool"), *INTEGERS, *FLOATS)
        return {t.name: t for t in every if kind is None or _core.call("isdtype", (t, kind))}
