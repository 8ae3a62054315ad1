"""The peers' ways to do the cases of wick::signal. Each case takes the fastest of a peer's ways."""

import importlib
import math
import os
from collections.abc import Callable
from functools import partial
from typing import Any

Ways = list[Callable[..., Any]]

TRANSFORMS = ("fft", "ifft", "rfft", "irfft", "fftn", "rfftn", "irfftn")
OPERATIONS = {*TRANSFORMS, "fft_first", "fft_middle", "fftshift", "pad", "pad_reflect"}
OPERATIONS |= {"stft", "spectrogram", "istft", "convolve", "correlate"}
MOST_DIRECT_TERMS = {"cpu": 2e9, "cuda": 1e11}


def transforms(fft: Any, axis: str = "axis", **options: Any) -> dict[str, Ways]:
    plain: dict[str, Ways] = {name: [partial(getattr(fft, name), **options)] for name in TRANSFORMS}
    along: dict[str, Ways] = {
        name: [partial(fft.fft, **{axis: dim}, **options)] for name, dim in (("fft_first", 0), ("fft_middle", 1))
    }
    return plain | along | {"fftshift": [fft.fftshift]}


def is_short(device: str, inputs: list[Any]) -> bool:
    """Whether a direct filter would finish soon."""
    return math.prod(math.prod(given.shape) for given in inputs) <= MOST_DIRECT_TERMS[device]


def like_scipy(xp: Any, package: str, device: str, k: int, inputs: list[Any]) -> dict[str, Ways]:
    fft, signal, ndimage = (importlib.import_module(f"{package}.{name}") for name in ("fft", "signal", "ndimage"))
    options: dict[str, Any] = {"workers": len(os.sched_getaffinity(0))} if device == "cpu" else {}

    def stft(x: Any, window: Any) -> Any:
        padded = xp.pad(x, [(0, 0)] * (x.ndim - 1) + [(len(window) // 2,) * 2], "reflect")
        frames = xp.lib.stride_tricks.sliding_window_view(padded, len(window), -1)[..., :: len(window) // 4, :]
        return fft.rfft(frames * window, **options)

    def library_stft(x: Any, window: Any) -> Any:
        return signal.stft(x, window=window, nperseg=len(window), noverlap=len(window) * 3 // 4)[2]

    def batched(way: Callable[..., Any]) -> Callable[..., Any]:
        return lambda x, kernel: way(x, kernel.reshape((1,) * (x.ndim - kernel.ndim) + kernel.shape))

    def filters(mode: str, direct: Ways) -> Ways:
        by_transform = [partial(way, mode=mode) for way in (signal.oaconvolve, signal.fftconvolve)]
        direct = [*direct, partial(signal.convolve, mode=mode, method="direct")] if is_short(device, inputs) else []
        # SciPy's own direct method takes minutes in more than one dimension.
        return [*map(batched, by_transform + direct[: 1 if device == "cpu" and inputs[0].ndim > 1 else None])]

    by_ndimage = partial(ndimage.convolve, mode="constant")
    return transforms(fft, **options) | {
        "pad": [lambda x: xp.pad(x, [(0, 0)] * (x.ndim - 2) + [(k, k)] * 2)],
        "pad_reflect": [lambda x: xp.pad(x, [(0, 0)] * (x.ndim - 2) + [(k, k)] * 2, "reflect")],
        "stft": [stft, library_stft],
        "spectrogram": [lambda x, window, way=way: abs(way(x, window)) for way in (stft, library_stft)],
        "istft": [
            lambda z, window: signal.istft(
                z, window=window, nperseg=len(window), noverlap=len(window) * 3 // 4, time_axis=-2, freq_axis=-1
            )
        ],
        "convolve": filters("same", [by_ndimage]),
        "correlate": filters("valid", [by_ndimage]),
    }


def in_torch(torch: Any, device: str, k: int, inputs: list[Any]) -> dict[str, Ways]:
    functional = torch.nn.functional
    torch.backends.cudnn.allow_tf32 = False

    def stft(x: Any, window: Any) -> Any:
        return torch.stft(x, len(window), window=window, return_complex=True)

    def direct(x: Any, kernel: Any, padding: str) -> Any:
        convolve = getattr(functional, f"conv{kernel.ndim}d")
        return convolve(x.reshape(-1, 1, *x.shape[-kernel.ndim :]), kernel[None, None], padding=padding)

    def by_transform(x: Any, kernel: Any) -> Any:
        smooth = importlib.import_module("scipy.fft").next_fast_len
        sizes = [smooth(x.shape[dim] + kernel.shape[dim] - 1, real=True) for dim in range(-kernel.ndim, 0)]
        forward, inverse = (torch.fft.fftn, torch.fft.ifftn) if x.is_complex() else (torch.fft.rfftn, torch.fft.irfftn)
        return inverse(forward(x, sizes) * forward(kernel, sizes), sizes)

    def filters(padding: str) -> Ways:
        return [by_transform, *([partial(direct, padding=padding)] if is_short(device, inputs) else [])]

    return transforms(torch.fft, "dim") | {
        "pad": [lambda x: functional.pad(x, [k] * 4)],
        "pad_reflect": [lambda x: functional.pad(x, [k] * 4, "reflect")],
        "stft": [stft],
        "spectrogram": [lambda x, window: stft(x, window).abs()],
        "istft": [lambda z, window: torch.istft(z.mT, len(window), window=window)],
        "convolve": filters("same"),
        "correlate": filters("valid"),
    }
