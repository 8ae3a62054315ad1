"""Padding and transforms beside NumPy, filters beside SciPy, and windows and spectrograms beside PyTorch."""

import numpy
import scipy.signal
import torch
from draws import ALL, COMPLEX, FLOATS, INEXACT, ORDERED, PLAIN, SOLVABLE, WHOLE

from peers import Operation, promote, promoted, widened

NORMS = ["backward", "ortho", "forward"]
MODES = ["full", "same", "valid"]
PAD_MODES = ["constant", "reflect", "edge", "wrap", "symmetric"]


def as_numpy(x):
    return widened(x).resolve_conj().numpy()


def refusing(function):
    """What NumPy and SciPy raise for a bad argument becomes a refusal."""

    def checked(*arguments):
        try:
            return function(*arguments)
        except ValueError as error:
            raise IndexError from error

    return checked


def draw_pad(d):
    x = d.tensor(ALL, d.shape(1, 3, longest=300))
    count = d.randint(1, x.dim())
    before, after = ([d.choice([0, 1, 2, 20]) for _ in range(count)] for _ in range(2))
    return x, before, after, d.randrange(len(PAD_MODES)), d.number([x.dtype])


def pad(x, before, after, mode, value):
    widths = [(0, 0)] * (x.dim() - len(before)) + list(zip(before, after, strict=True))
    options = {"constant_values": value} if mode == 0 else {}
    return torch.from_numpy(numpy.pad(as_numpy(x), widths, PAD_MODES[mode], **options)).to(x.dtype)


def transform(name):
    def draw(d):
        x = d.tensor(ORDERED if name.startswith("r") else ALL, d.shape(1, longest=3000), PLAIN)
        if not name.endswith("n"):
            return x, d.choice([None, None, d.size()]), d.dim(x), d.randrange(3)
        dims = d.dims(x)
        return x, [d.randint(1, 9) for _ in dims] if d.flag() else [], dims, d.randrange(3)

    def in_numpy(x, n, dim, norm):
        given = (n or None, dim or None) if name.endswith("n") else (n, dim)
        result = torch.from_numpy(getattr(numpy.fft, name)(as_numpy(x), *given, NORMS[norm]).copy())
        dtype = promote(x.dtype, torch.complex64)
        return result.to(dtype.to_real() if name.startswith("ir") else dtype)

    def scale(x, n, dim, norm):
        return in_numpy(x, n, dim, norm).abs().flatten().norm()

    # Integers become complex64, which is not the type of their widened copies.
    def convert(x, *options):
        return x.to(promote(x.dtype, torch.float32)), *options

    return Operation(name, draw, refusing(in_numpy), convert=convert, ulps=4, scale=scale)


def shift(name):
    def draw(d):
        x = d.tensor(ALL, d.shape(1))
        return x, d.dims(x)

    def in_numpy(x, dims):
        return torch.from_numpy(getattr(numpy.fft, name)(as_numpy(x), dims or None)).to(x.dtype)

    return Operation(name, draw, in_numpy)


def framing(d):
    size = d.choice([4, 7, 16, 50])
    window = torch.from_numpy(d.bulk.uniform(0.5, 1, size)).to(d.choice(FLOATS[2:]))
    return window, d.choice([None, d.randint(1, size)]), d.flag()


def draw_stft(d):
    window, hop, center = framing(d)
    return d.tensor(ALL, [*d.choice([[], [3]]), len(window) + d.randint(0, 300)], PLAIN), window, hop, center


def stft(x, window, hop, center):
    return torch.stft(x, len(window), hop, window=window.real, center=center, return_complex=True).mT


def draw_istft(d):
    window, hop, center = framing(d)
    bins = d.choice([len(window), len(window) // 2 + 1])
    spectrum = d.tensor(COMPLEX, [*d.choice([[], [2]]), d.randint(2, 20), bins], PLAIN)
    return spectrum, window, hop, center, d.choice([None, d.randint(1, 200)])


def istft(spectrum, window, hop, center, length):
    size = len(window)
    options = {"center": center, "length": length, "return_complex": spectrum.shape[-1] == size}
    return torch.istft(spectrum.mT, size, hop, window=window.real, **options)


def draw_filter(d):
    rank = d.randint(1, 3)
    is_long = d.flag(0.1)
    longest = [6000, 90, 18][rank - 1] if is_long else [70, 12, 5][rank - 1]
    x, kernel = ([d.randint(longest // 2 if is_long else 1, longest) for _ in range(rank)] for _ in range(2))
    dtypes = [d.choice(SOLVABLE if is_long else ALL)] if d.flag(0.7) else SOLVABLE
    batch = [] if is_long else d.choice([[], [3], [2, 2]])
    return d.tensor(dtypes, batch + x, PLAIN), d.tensor(dtypes, kernel, PLAIN), d.randrange(3)


def filtering(name):
    def in_scipy(x, kernel, mode):
        dtype = torch.int64 if x.dtype in WHOLE else widened(x).dtype
        signals, taps = (as_numpy(given.to(dtype)) for given in (x, kernel))
        each = [
            getattr(scipy.signal, name)(signal, taps, MODES[mode], "auto" if x.dtype in INEXACT else "direct")
            for signal in signals.reshape(-1, *x.shape[-kernel.dim() :])
        ]
        return torch.from_numpy(numpy.stack(each).reshape(*x.shape[: -kernel.dim()], *each[0].shape)).to(x.dtype)

    def scale(x, kernel, _):
        return x.abs().max() * kernel.abs().sum()

    return Operation(name, draw_filter, refusing(in_scipy), convert=promoted, ulps=4, scale=scale)


OPERATIONS = [
    Operation("pad", draw_pad, refusing(pad)),
    *(transform(kind + "fft" + many) for kind in ("", "i", "r", "ir") for many in ("", "n")),
    *map(shift, ("fftshift", "ifftshift")),
    *(
        Operation(name, lambda d: (d.randint(1, 99), d.uniform(0.1, 3)), getattr(numpy.fft, name), ulps=2)
        for name in ("fftfreq", "rfftfreq")
    ),
    *(
        Operation(
            name,
            lambda d: [d.size()],
            lambda n, name=name: getattr(torch, name)(n, dtype=torch.float64),
            ulps=4,
            scale=lambda _: 1,
        )
        for name in ("hann_window", "hamming_window", "blackman_window")
    ),
    Operation(
        "stft", draw_stft, stft, convert=promoted, ulps=8, scale=lambda x, window, *_: x.abs().max() * len(window)
    ),
    Operation("istft", draw_istft, istft, convert=promoted, ulps=16, scale=lambda spectrum, *_: spectrum.abs().max()),
    *map(filtering, ("convolve", "correlate")),
]
