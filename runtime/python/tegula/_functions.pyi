# Written from the function table by: cmake --build build --target python_stubs

from collections.abc import Sequence
from typing import Any

from tegula import _results
from tegula._dtypes import DType, DTypeLike
from tegula._tensor import Lengths, PathLike, Tensor, TensorLike

def acos(x: TensorLike) -> Tensor:
    """The inverse cosine."""

def acosh(x: TensorLike) -> Tensor:
    """The inverse hyperbolic cosine."""

def add(x1: TensorLike, x2: TensorLike) -> Tensor:
    """`x1 + x2`."""

def apply_op(name: str, operands: Sequence[TensorLike], parameters: Any = None) -> Tensor:
    """An op that the program has registered, on a list of tensors."""

def arange(start: float | Tensor, stop: float | Tensor | None = None, step: float | Tensor = 1, dtype: DTypeLike | None = None, *, device: str | None = None) -> Tensor:
    """`start`, `start + step`, … short of `stop`; with one number, from 0 up to it."""

def argmax(x: TensorLike, axis: Lengths | None = None, keepdims: bool = False) -> Tensor:
    """The position of the first NaN, or of the first largest element."""

def argmin(x: TensorLike, axis: Lengths | None = None, keepdims: bool = False) -> Tensor:
    """The position of the first NaN, or of the first smallest element."""

def argsort(x: TensorLike, axis: Lengths = -1, descending: bool = False, stable: bool = True) -> Tensor:
    """The positions that would sort `x`. Equal elements always keep their order."""

def array(obj: TensorLike, dtype: DTypeLike | None = None, *, device: str | None = None, copy: bool | None = None) -> Tensor:
    """A tensor from a number, nested lists or a tensor."""

def asarray(obj: TensorLike, dtype: DTypeLike | None = None, *, device: str | None = None, copy: bool | None = None) -> Tensor:
    """The same as `array`."""

def asin(x: TensorLike) -> Tensor:
    """The inverse sine."""

def asinh(x: TensorLike) -> Tensor:
    """The inverse hyperbolic sine."""

def astype(x: TensorLike, dtype: DTypeLike, *, device: str | None = None, copy: bool | None = None) -> Tensor:
    """The elements in another type. Floats become integers towards zero, stop at the ends of the range, and give 0 for NaN."""

def atan(x: TensorLike) -> Tensor:
    """The inverse tangent."""

def atan2(x1: TensorLike, x2: TensorLike) -> Tensor:
    """The angle of the point (`x2`, `x1`)."""

def atanh(x: TensorLike) -> Tensor:
    """The inverse hyperbolic tangent."""

def attend(query: TensorLike, key: TensorLike, value: TensorLike, mask: Any = None, divisor: Any = None, scale: float | Tensor = 1.0, transposed: bool = False, axis: Lengths = -1, to_last: bool = False) -> Tensor:
    """`softmax(query @ key.mT * scale / divisor + mask, axis) @ value`. `transposed` says that `key` is so already. With `to_last` the softmax is over all axes from `axis` on."""

def avg_pool1d(x: TensorLike, kernel_size: Lengths, stride: Lengths | None = None, padding: Lengths = 0, ceil_mode: bool = False, count_include_pad: bool = True) -> Tensor:
    """The mean of each window along the last axis. The stride is the kernel's size unless given."""

def avg_pool2d(x: TensorLike, kernel_size: Lengths, stride: Lengths | None = None, padding: Lengths = 0, ceil_mode: bool = False, count_include_pad: bool = True) -> Tensor:
    """The same over the last two axes."""

def batch_norm(x: TensorLike, running_mean: TensorLike, running_var: TensorLike, weight: TensorLike | None = None, bias: TensorLike | None = None, eps: float | Tensor = 1e-5) -> Tensor:
    """Normalises each channel (axis 1) by the running statistics, or by the batch's own if they are None, and then scales and shifts it."""

def batch_norm_training(x: TensorLike, running_mean: TensorLike, running_var: TensorLike, weight: TensorLike | None = None, bias: TensorLike | None = None, momentum: float = 0.1, eps: float | Tensor = 1e-5) -> tuple[Tensor, ...]:
    """Normalises by the batch's statistics. Gives the output, and the new running mean and variance, which gradients take for constants."""

def binary_cross_entropy(probabilities: TensorLike, targets: TensorLike) -> Tensor:
    """The mean of `-t * log(p) - (1 - t) * log(1 - p)`, with no logarithm below -100."""

def binary_cross_entropy_with_logits(logits: TensorLike, targets: TensorLike) -> Tensor:
    """`binary_cross_entropy` of `sigmoid(logits)`, with its digits at any size of logit."""

def bitwise_and(x1: TensorLike, x2: TensorLike) -> Tensor:
    """`x1 & x2`."""

def bitwise_invert(x: TensorLike) -> Tensor:
    """`~x`: every bit flipped."""

def bitwise_left_shift(x1: TensorLike, x2: TensorLike) -> Tensor:
    """`x1 << x2`."""

def bitwise_or(x1: TensorLike, x2: TensorLike) -> Tensor:
    """`x1 | x2`."""

def bitwise_right_shift(x1: TensorLike, x2: TensorLike) -> Tensor:
    """`x1 >> x2`."""

def bitwise_xor(x1: TensorLike, x2: TensorLike) -> Tensor:
    """`x1 ^ x2`."""

def broadcast_arrays(*arrays: TensorLike) -> tuple[Tensor, ...]:
    """Stretches all to their common shape."""

def broadcast_to(x: TensorLike, shape: Lengths) -> Tensor:
    """Stretches axes of length 1, and adds axes at the front."""

def can_cast(from_: Any, to: DTypeLike) -> bool:
    """Whether a type, or a tensor's, meets `to` in `to`."""

def ceil(x: TensorLike) -> Tensor:
    """Rounded up."""

def cholesky(x: TensorLike, upper: bool = False) -> Tensor:
    """The triangular factor of a positive definite matrix."""

def clip(x: TensorLike, min: TensorLike | None = None, max: TensorLike | None = None) -> Tensor:
    """`x`, held within the bounds."""

def clone(x: TensorLike) -> Tensor:
    """The same value: tensors never change, so nothing is copied."""

def concat(arrays: Sequence[TensorLike], axis: Lengths = 0) -> Tensor:
    """Joins along an axis; `axis=None` flattens first."""

def conj(x: TensorLike) -> Tensor:
    """`x` itself, as there are no complex types."""

def conv1d(x: TensorLike, weight: TensorLike, bias: TensorLike | None = None, stride: Lengths = 1, padding: Lengths = 0, dilation: Lengths = 1, groups: int = 1) -> Tensor:
    """Slides filters of (out channels, in channels / groups, length) over `x` of (batch, channels, length)."""

def conv2d(x: TensorLike, weight: TensorLike, bias: TensorLike | None = None, stride: Lengths = 1, padding: Lengths = 0, dilation: Lengths = 1, groups: int = 1) -> Tensor:
    """Slides filters of (out channels, in channels / groups, height, width) over `x` of (batch, channels, height, width). Each setting is one number or two."""

def copysign(x1: TensorLike, x2: TensorLike) -> Tensor:
    """The magnitude of `x1` with the sign of `x2`."""

def coreml_op(op: Any, version: Any, *inputs: Any, outputs: int = 1, **attributes: Any) -> Any:
    """One op of Core ML, as of that opset. Several outputs make a tuple."""

def cos(x: TensorLike) -> Tensor:
    """The cosine."""

def cosh(x: TensorLike) -> Tensor:
    """The hyperbolic cosine."""

def count_nonzero(x: TensorLike, axis: Lengths | None = None, keepdims: bool = False) -> Tensor:
    """How many elements are not zero."""

def crelu(x: TensorLike) -> Tensor:
    """Clamps to [0, 1]."""

def cross(x1: TensorLike, x2: TensorLike, axis: Lengths = -1) -> Tensor:
    """Cross products of vectors of length 3."""

def cross_entropy(logits: TensorLike, labels: TensorLike) -> Tensor:
    """The mean over rows of `-log_softmax(logits)` at each row's label. Floating `labels` in the shape of `logits` are probabilities."""

def cumulative_prod(x: TensorLike, axis: Lengths | None = None, dtype: DTypeLike | None = None, include_initial: bool = False) -> Tensor:
    """Running products along an axis, which only a vector need not name."""

def cumulative_sum(x: TensorLike, axis: Lengths | None = None, dtype: DTypeLike | None = None, include_initial: bool = False) -> Tensor:
    """Running sums along an axis, which only a vector need not name."""

def det(x: TensorLike) -> Tensor:
    """The determinant."""

def device_of(x: TensorLike) -> str:
    """The kind of device on which a value lies."""

def diag(v: TensorLike, k: int = 0) -> Tensor:
    """The matrix with a vector on diagonal `k`, or a matrix's diagonal."""

def diagonal(x: TensorLike, offset: int = 0) -> Tensor:
    """A diagonal of the last two axes, as the last axis."""

def diff(x: TensorLike, axis: Lengths = -1, n: int = 1, prepend: TensorLike | None = None, append: TensorLike | None = None) -> Tensor:
    """Each element less the one before it, `n` times over."""

def distribute(x: TensorLike, rows: int = 1, columns: int = 1, first_rank: int = 0) -> Tensor:
    """The same value, kept block-cyclically on a grid of ranks."""

def divide(x1: TensorLike, x2: TensorLike) -> Tensor:
    """`x1 / x2`; integers give float64."""

def dropout(x: TensorLike, p: float | Tensor, key: TensorLike) -> Tensor:
    """Zeroes each element with probability `p`, and divides the rest by `1 - p`. `key` holds one to four integers, and the same key drops the same positions."""

def eigh(x: TensorLike, UPLO: str = 'L') -> _results.EighResult:
    """Ascending eigenvalues of a symmetric matrix, and its eigenvectors."""

def eigvalsh(x: TensorLike, UPLO: str = 'L') -> Tensor:
    """Ascending eigenvalues of a symmetric matrix."""

def embedding(indices: TensorLike, weight: TensorLike) -> Tensor:
    """The rows of `weight` that `indices` name. An index that is negative or past the last row is an error."""

def empty(shape: Lengths, dtype: DTypeLike | None = None, *, device: str | None = None) -> Tensor:
    """The same as `zeros`."""

def empty_like(x: TensorLike, dtype: DTypeLike | None = None, *, device: str | None = None) -> Tensor:
    """The same as `zeros_like`."""

def equal(x1: TensorLike, x2: TensorLike) -> Tensor:
    """`x1 == x2`."""

def erf(x: TensorLike) -> Tensor:
    """The error function."""

def exp(x: TensorLike) -> Tensor:
    """e to the power `x`."""

def expand_dims(x: TensorLike, axis: Lengths = 0) -> Tensor:
    """Inserts an axis of length 1."""

def expm1(x: TensorLike) -> Tensor:
    """`exp(x) - 1`, accurate near 0."""

def eye(n_rows: int, n_cols: int | None = None, k: int = 0, dtype: DTypeLike | None = None, *, device: str | None = None) -> Tensor:
    """Ones on diagonal `k` and zeros elsewhere."""

def feed(name: str, shape: Lengths, dtype: DTypeLike | None = None) -> Tensor:
    """An input of a compiled job, float64 by default. -1 is a free dimension."""

def flip(x: TensorLike, axis: Lengths | None = None) -> Tensor:
    """Reverses the elements along axes."""

def floor(x: TensorLike) -> Tensor:
    """Rounded down."""

def floor_divide(x1: TensorLike, x2: TensorLike) -> Tensor:
    """`x1 // x2`; an integer divided by zero gives 0."""

def full(shape: Lengths, fill_value: float | Tensor, dtype: DTypeLike | None = None, *, device: str | None = None) -> Tensor:
    """One number in every element."""

def full_like(x: TensorLike, fill_value: float | Tensor, dtype: DTypeLike | None = None, *, device: str | None = None) -> Tensor:
    """One number in the shape and type of `x`."""

def gelu(x: TensorLike) -> Tensor:
    """`x` times the normal distribution function at `x`."""

def gelu_tanh(x: TensorLike) -> Tensor:
    """The approximation of `gelu` by `tanh`."""

def getitem(x: TensorLike, key: Any) -> Tensor:
    """`x[key]`: whole numbers, slices, `None`, `...`, and lists or tensors of integers."""

def grad(scalar: TensorLike, x: Tensor | Sequence[Tensor]) -> Any:
    """The gradient with respect to what `track` returned, or to each of a list of those. It can be differentiated again."""

def grad_at(scalar: TensorLike, values: Sequence[TensorLike]) -> tuple[Tensor, ...]:
    """The gradients, with no past, at a list of values that were computed from tracked ones; zeros where `scalar` does not depend on one."""

def greater(x1: TensorLike, x2: TensorLike) -> Tensor:
    """`x1 > x2`."""

def greater_equal(x1: TensorLike, x2: TensorLike) -> Tensor:
    """`x1 >= x2`."""

def hypot(x1: TensorLike, x2: TensorLike) -> Tensor:
    """`sqrt(x1 ** 2 + x2 ** 2)`, without overflow."""

def inv(x: TensorLike) -> Tensor:
    """The inverse of a matrix."""

def isdtype(dtype: DTypeLike, kind: Any) -> bool:
    """Whether a type is of a kind, such as "integral" or "real floating", or of several."""

def isfinite(x: TensorLike) -> Tensor:
    """True where `x` is neither infinite nor NaN."""

def isinf(x: TensorLike) -> Tensor:
    """True where `x` is infinite."""

def isnan(x: TensorLike) -> Tensor:
    """True where `x` is NaN."""

def keep(x: TensorLike) -> Tensor:
    """The same value, computed once and stored while it has a name."""

def known(x: TensorLike) -> Any:
    """The only element of `x` as a plain number, even in a compiled job. A feed that it depends on is specialised for by value."""

def layer_norm(x: TensorLike, normalized_shape: Lengths, weight: TensorLike | None = None, bias: TensorLike | None = None, eps: float | Tensor = 1e-5) -> Tensor:
    """`(x - mean) / sqrt(variance + eps) * weight + bias` over the last axes, whose shape is `normalized_shape`."""

def less(x1: TensorLike, x2: TensorLike) -> Tensor:
    """`x1 < x2`."""

def less_equal(x1: TensorLike, x2: TensorLike) -> Tensor:
    """`x1 <= x2`."""

def linspace(start: float | Tensor, stop: float | Tensor, num: int, dtype: DTypeLike | None = None, endpoint: bool = True, *, device: str | None = None) -> Tensor:
    """Evenly spaced numbers."""

def load(path: PathLike | Sequence[PathLike], name: str | None = None, dtype: DTypeLike | None = None, columns: Any = None, header: bool | None = None, delimiter: str | None = None, decimal: str | None = None, skip: int = 0, allow_na: bool = False) -> Tensor:
    """The array in an .npy, .npz, safetensors, IDX, Matrix Market or CSV file. A pattern or a list of paths is joined on axis 0."""

def log(x: TensorLike) -> Tensor:
    """The natural logarithm."""

def log10(x: TensorLike) -> Tensor:
    """The logarithm to base 10."""

def log1p(x: TensorLike) -> Tensor:
    """`log(1 + x)`, accurate near 0."""

def log2(x: TensorLike) -> Tensor:
    """The logarithm to base 2."""

def log_softmax(x: TensorLike, axis: Lengths = -1) -> Tensor:
    """The logarithm of `softmax`, without underflow."""

def logaddexp(x1: TensorLike, x2: TensorLike) -> Tensor:
    """`log(exp(x1) + exp(x2))`, without overflow."""

def logical_and(x1: TensorLike, x2: TensorLike) -> Tensor:
    """True where neither is zero."""

def logical_not(x: TensorLike) -> Tensor:
    """True where `x` is zero."""

def logical_or(x1: TensorLike, x2: TensorLike) -> Tensor:
    """True where either is not zero."""

def logical_xor(x1: TensorLike, x2: TensorLike) -> Tensor:
    """True where exactly one is not zero."""

def lstsq(a: TensorLike, b: TensorLike, rcond: float | Tensor | None = None) -> Tensor:
    """The least-squares solution of least norm."""

def lu(x: TensorLike) -> _results.LUResult:
    """`perm, l, u` with `x[perm] == l @ u`, by tournament pivoting."""

def matmul(x1: TensorLike, x2: TensorLike) -> Tensor:
    """The matrix product, also written `x1 @ x2`; stacks broadcast."""

def matrix_norm(x: TensorLike, keepdims: bool = False, ord: float | str = "fro") -> Tensor:
    """The norm of each matrix; `ord` may also be "nuc", ±1, ±2 or ±inf."""

def matrix_power(x: TensorLike, n: int) -> Tensor:
    """A square matrix raised to a whole power."""

def matrix_rank(x: TensorLike, rtol: float | Tensor | None = None) -> Tensor:
    """How many singular values exceed `rtol` times the largest."""

def matrix_transpose(x: TensorLike) -> Tensor:
    """Swaps the last two axes."""

def max_pool1d(x: TensorLike, kernel_size: Lengths, stride: Lengths | None = None, padding: Lengths = 0, dilation: Lengths = 1, ceil_mode: bool = False) -> Tensor:
    """The largest element of each window along the last axis. The stride is the kernel's size unless given."""

def max_pool2d(x: TensorLike, kernel_size: Lengths, stride: Lengths | None = None, padding: Lengths = 0, dilation: Lengths = 1, ceil_mode: bool = False) -> Tensor:
    """The same over the last two axes."""

def maximum(x1: TensorLike, x2: TensorLike) -> Tensor:
    """The larger; a NaN comes through."""

def mean(x: TensorLike, axis: Lengths | None = None, keepdims: bool = False) -> Tensor:
    """The mean; NaN if there are no elements."""

def meshgrid(*arrays: TensorLike, indexing: str = "xy") -> tuple[Tensor, ...]:
    """Each vector, stretched over the axes of all the others."""

def minimum(x1: TensorLike, x2: TensorLike) -> Tensor:
    """The smaller; a NaN comes through."""

def moveaxis(x: TensorLike, source: Lengths, destination: Lengths) -> Tensor:
    """Moves some axes; the others keep their order."""

def mse_loss(x: TensorLike, targets: TensorLike) -> Tensor:
    """The mean of `(x - targets) ** 2`, for equal shapes."""

def multiply(x1: TensorLike, x2: TensorLike) -> Tensor:
    """`x1 * x2`."""

def nan_to_num(x: TensorLike, nan: float = 0.0, posinf: Any = None, neginf: Any = None) -> Tensor:
    """Puts numbers in place of NaN and the infinities, which by default become the type's largest and smallest."""

def nanmax(x: TensorLike, axis: Lengths | None = None, keepdims: bool = False) -> Tensor:
    """The largest element that is not NaN; NaN if all are."""

def nanmean(x: TensorLike, axis: Lengths | None = None, keepdims: bool = False) -> Tensor:
    """The mean of the elements that are not NaN; NaN if there are none."""

def nanmin(x: TensorLike, axis: Lengths | None = None, keepdims: bool = False) -> Tensor:
    """The smallest element that is not NaN; NaN if all are."""

def nanstd(x: TensorLike, axis: Lengths | None = None, correction: float | Tensor = 0, keepdims: bool = False) -> Tensor:
    """The square root of `nanvar`."""

def nansum(x: TensorLike, axis: Lengths | None = None, keepdims: bool = False) -> Tensor:
    """The sum of the elements that are not NaN."""

def nanvar(x: TensorLike, axis: Lengths | None = None, correction: float | Tensor = 0, keepdims: bool = False) -> Tensor:
    """The variance of the elements that are not NaN; NaN unless they outnumber `correction`."""

def negative(x: TensorLike) -> Tensor:
    """`-x`."""

def nextafter(x1: TensorLike, x2: TensorLike) -> Tensor:
    """The float next to `x1` in the direction of `x2`."""

def norm(x: TensorLike, ord: Any = None, axis: Lengths | None = None, keepdims: bool = False) -> Tensor:
    """A vector norm along one axis, or a matrix norm along two, as NumPy's."""

def normal(shape: Lengths, seed: int | None = None, dtype: DTypeLike | None = None, *, device: str | None = None) -> Tensor:
    """Random numbers of mean 0 and variance 1."""

def not_equal(x1: TensorLike, x2: TensorLike) -> Tensor:
    """`x1 != x2`."""

def ones(shape: Lengths, dtype: DTypeLike | None = None, *, device: str | None = None) -> Tensor:
    """Ones, float64 by default."""

def ones_like(x: TensorLike, dtype: DTypeLike | None = None, *, device: str | None = None) -> Tensor:
    """Ones in the shape and type of `x`."""

def onnx_op(op: Any, version: Any, *inputs: Any, outputs: int = 1, **attributes: Any) -> Any:
    """One op of ONNX, as of that opset. Several outputs make a tuple."""

def outer(x1: TensorLike, x2: TensorLike) -> Tensor:
    """Each element of one vector times each of another."""

def pairwise_multiply(x: TensorLike) -> Tensor:
    """The first half of the last axis times its second half."""

def permute_dims(x: TensorLike, axes: Lengths) -> Tensor:
    """Axis `i` of the result is axis `axes[i]` of `x`."""

def pin(x: TensorLike, rank: int) -> Tensor:
    """The same value, kept on one rank."""

def pinv(x: TensorLike, rtol: float | Tensor | None = None) -> Tensor:
    """The pseudo-inverse, with `rtol` as for `matrix_rank`."""

def positive(x: TensorLike) -> Tensor:
    """`+x`."""

def power_loss(x: TensorLike, targets: TensorLike, power: float | Tensor) -> Tensor:
    """The mean of `abs(x - targets) ** power`, for equal shapes."""

def prod(x: TensorLike, axis: Lengths | None = None, dtype: DTypeLike | None = None, keepdims: bool = False) -> Tensor:
    """The product."""

def qr(x: TensorLike, mode: str = 'reduced') -> Any:
    """`q, r` with `q @ r == x`; mode 'complete' makes `q` square, and 'r' gives `r` alone."""

def rank_count() -> int:
    """How many ranks the job runs on."""

def real(x: TensorLike) -> Tensor:
    """`x` itself, as there are no complex types."""

def reciprocal(x: TensorLike) -> Tensor:
    """`1 / x`."""

def relu(x: TensorLike) -> Tensor:
    """`maximum(x, 0)`; a NaN stays."""

def remainder(x1: TensorLike, x2: TensorLike) -> Tensor:
    """`x1 % x2`, with the sign of `x2`."""

def repeat(x: TensorLike, repeats: int, axis: Lengths | None = None) -> Tensor:
    """Each element several times in a row; `repeats` is one whole number."""

def reshape(x: TensorLike, shape: Lengths, *, copy: bool | None = None) -> Tensor:
    """The same elements in row-major order. One length may be -1."""

def result_type(*arrays_and_dtypes: Any) -> DType:
    """The type in which tensors, numbers and types meet."""

def retile(x: TensorLike, tile: Lengths) -> Tensor:
    """The same value, cut into tiles of another shape."""

def rms_norm(x: TensorLike, normalized_shape: Lengths, weight: TensorLike | None = None, eps: float | Tensor | None = None) -> Tensor:
    """`x / sqrt(mean(x²) + eps) * weight` over the last axes. `eps` defaults to the machine epsilon."""

def roll(x: TensorLike, shift: Lengths, axis: Lengths | None = None) -> Tensor:
    """Shifts elements towards the end, and round to the start."""

def save(path: PathLike, x: TensorLike, name: str | None = None) -> None:
    """Writes `x` as .npy, .safetensors, .mtx, .csv or .tsv, whole or not at all."""

def scaled_dot_product_attention(query: TensorLike, key: TensorLike, value: TensorLike, attn_mask: TensorLike | None = None, dropout_p: float = 0.0, is_causal: bool = False, scale: float | Tensor | None = None, dropout_key: TensorLike | None = None) -> Tensor:
    """`softmax(query @ key.mT * scale + mask) @ value`. A boolean mask is true where a query may see a key; `scale` defaults to 1 / sqrt(width)."""

def screlu(x: TensorLike) -> Tensor:
    """`crelu` squared."""

def searchsorted(x1: TensorLike, x2: TensorLike, side: str = "left", sorter: TensorLike | None = None) -> Tensor:
    """Where each of `x2` would enter the ascending vector `x1`."""

def select_bucket(x: TensorLike, buckets: TensorLike, count: int) -> Tensor:
    """Cuts the last axis into `count` equal buckets, and gives for each sample the one that `buckets` names."""

def sigmoid(x: TensorLike) -> Tensor:
    """`1 / (1 + exp(-x))`."""

def sign(x: TensorLike) -> Tensor:
    """-1, 0 or 1; a NaN stays."""

def signbit(x: TensorLike) -> Tensor:
    """True where the sign bit is set."""

def sin(x: TensorLike) -> Tensor:
    """The sine."""

def sinh(x: TensorLike) -> Tensor:
    """The hyperbolic sine."""

def slogdet(x: TensorLike) -> _results.SlogdetResult:
    """The determinant's sign, and the logarithm of its absolute value."""

def softmax(x: TensorLike, axis: Lengths = -1) -> Tensor:
    """`exp(x)` over its sum along an axis, without overflow."""

def solve(x1: TensorLike, x2: TensorLike) -> Tensor:
    """The `y` with `x1 @ y == x2`, for a vector or a matrix `x2`."""

def solve_triangular(x1: TensorLike, x2: TensorLike, upper: bool = False, unit_diagonal: bool = False) -> Tensor:
    """As `solve`, with one triangle of `x1`."""

def sort(x: TensorLike, axis: Lengths = -1, descending: bool = False, stable: bool = True) -> Tensor:
    """The elements in order along an axis, with NaN last in either direction."""

def sparse_affine(indices: TensorLike, weight: TensorLike, bias: TensorLike | None = None) -> Tensor:
    """For each sample, the sum of the rows of `weight` that it lists, plus `bias`. The first -1 ends a list."""

def sqrrelu(x: TensorLike) -> Tensor:
    """`relu` squared."""

def sqrt(x: TensorLike) -> Tensor:
    """The square root."""

def square(x: TensorLike) -> Tensor:
    """`x * x`."""

def squeeze(x: TensorLike, axis: Lengths | None = None) -> Tensor:
    """Removes axes of length 1."""

def stack(arrays: Sequence[TensorLike], axis: Lengths = 0) -> Tensor:
    """Joins along a new axis."""

def standardize(x: TensorLike, weight: TensorLike | None = None, bias: TensorLike | None = None, axes: int = -1, eps: float | Tensor = 1e-5) -> Tensor:
    """`layer_norm` over any axes, with a weight and a bias that broadcast."""

def std(x: TensorLike, axis: Lengths | None = None, correction: float | Tensor = 0, keepdims: bool = False) -> Tensor:
    """The square root of `var`."""

def stop_gradient(x: TensorLike) -> Tensor:
    """The same value, which gradients take for a constant."""

def subtract(x1: TensorLike, x2: TensorLike) -> Tensor:
    """`x1 - x2`."""

def svd(x: TensorLike, full_matrices: bool = True) -> _results.SVDResult:
    """`u, s, vh` with descending `s`. A tall matrix needs `full_matrices=False`."""

def svd_lowrank(x: TensorLike, k: int, seed: int | None = None, oversamples: int = 10, iterations: int = 4) -> _results.SVDResult:
    """`u, s, vh` for the `k` largest singular values, by random sampling."""

def svdvals(x: TensorLike) -> Tensor:
    """Singular values, in descending order."""

def take(x: TensorLike, indices: TensorLike, axis: Lengths | None = None) -> Tensor:
    """The parts of `x` at `indices` along an axis."""

def take_along_axis(x: TensorLike, indices: TensorLike, axis: Lengths = -1) -> Tensor:
    """As `take`, with indices of its own for each line along the axis."""

def tan(x: TensorLike) -> Tensor:
    """The tangent."""

def tanh(x: TensorLike) -> Tensor:
    """The hyperbolic tangent."""

def tensordot(x1: TensorLike, x2: TensorLike, axes: int | Sequence[Lengths] = 2) -> Tensor:
    """Sums products over a count of axes, or two lists of them."""

def tile(x: TensorLike, repetitions: Lengths) -> Tensor:
    """The whole of `x`, several times along each axis."""

def to_device(x: TensorLike, device: str) -> Tensor:
    """The same value on cpu, cuda or opencl, where ops on it then run; auto is the job's."""

def trace(x: TensorLike, offset: int = 0, dtype: DTypeLike | None = None) -> Tensor:
    """The sum of a diagonal."""

def track(x: TensorLike) -> Tensor:
    """The same value with no past, whose future is recorded for `grad`."""

def transpose(x: TensorLike) -> Tensor:
    """Reverses the order of the axes, as `x.T` does."""

def tril(x: TensorLike, k: int = 0) -> Tensor:
    """Zeros above diagonal `k` of the last two axes."""

def triu(x: TensorLike, k: int = 0) -> Tensor:
    """Zeros below diagonal `k` of the last two axes."""

def trunc(x: TensorLike) -> Tensor:
    """Rounded towards zero."""

def tune_for_inference() -> None:
    """Has a compiled job cut its batch into shards and pack its weights, as imported models do. Results change within rounding."""

def uniform(shape: Lengths, seed: int | None = None, low: float | Tensor = 0, high: float | Tensor = 1, dtype: DTypeLike | None = None, *, device: str | None = None) -> Tensor:
    """Random numbers from `low` up to, and never equal to, `high`."""

def unstack(x: TensorLike, axis: Lengths = 0) -> tuple[Tensor, ...]:
    """Splits along an axis, which the parts lack."""

def var(x: TensorLike, axis: Lengths | None = None, correction: float | Tensor = 0, keepdims: bool = False) -> Tensor:
    """The variance: divides by the count less `correction`."""

def variable(name: str, first: TensorLike) -> Tensor:
    """State that a compiled job keeps between runs: its value at the start of this one."""

def vecdot(x1: TensorLike, x2: TensorLike, axis: Lengths = -1) -> Tensor:
    """Dot products along an axis."""

def vector_norm(x: TensorLike, axis: Lengths | None = None, keepdims: bool = False, ord: float = 2) -> Tensor:
    """The norm of all elements, or along some axes."""

def where(condition: TensorLike, x1: TensorLike, x2: TensorLike) -> Tensor:
    """`x1` where `condition` holds, and `x2` elsewhere."""

def zeros(shape: Lengths, dtype: DTypeLike | None = None, *, device: str | None = None) -> Tensor:
    """Zeros, float64 by default."""

def zeros_like(x: TensorLike, dtype: DTypeLike | None = None, *, device: str | None = None) -> Tensor:
    """Zeros in the shape and type of `x`."""
