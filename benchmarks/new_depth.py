"""Time the amplitude at a new depth beside PyHoloscope, on simulated frames of noise.

Each tool gets the same frame and depths, all the cores, and a warm-up on another frame. "A depth"
is the median of a sweep. "Whole sweep" also counts opening the frame and every forward FFT, of
which ours needs one for each step of its padding. A ratio is the peer's time over ours.
"""

import statistics
import time

import numpy as np
import psutil
import pyholoscope as peer
import scipy.fft
import torch

from napari_holo3d import Optics, Refocuser

WAVELENGTH_UM, INDEX = 0.65, 1.333
SHAPES = ((512, 512), (1080, 1440), (2048, 2448), (3000, 4096))
DEPTHS_UM = {0.5: (100, 400), 1.4: (500, 5000)}  # by the pixel's size in µm
DEPTHS, WARM_UP_DEPTHS = 21, 6


def ours(frame, pixel_um):
    return Refocuser(frame, Optics(WAVELENGTH_UM, pixel_um, INDEX)).amplitude


def peer_at_its_fastest(frame, pixel_um):
    """It keeps the frame's spectrum, as ours does, and has its Numba kernel in single precision."""
    spectrum = scipy.fft.fft2(frame)

    def amplitude(z_um):
        kernel = peer.propagator(frame.shape, WAVELENGTH_UM / INDEX, pixel_um, z_um)
        return np.abs(peer.refocus(spectrum, kernel, fourier_domain=True))

    return amplitude


def peer_by_its_class(frame, pixel_um):
    """`Holo.process` transforms the frame again at each depth."""
    holo = peer.Holo(peer.INLINE, WAVELENGTH_UM / INDEX, pixel_um, precision="single", numba=True)

    def amplitude(z_um):
        holo.depth = z_um
        return np.abs(holo.process(frame))

    return amplitude


def sweep_ms(tool, frame, pixel_um, count):
    """The median time of a depth, and the time of the whole sweep."""
    start, times = time.perf_counter(), []
    amplitude = tool(frame, pixel_um)
    for z_um in np.linspace(*DEPTHS_UM[pixel_um], count).tolist():
        before = time.perf_counter()
        amplitude(z_um)
        times.append(time.perf_counter() - before)
    return 1e3 * np.array([statistics.median(times), time.perf_counter() - start])


def row(shape, pixel_um):
    other, frame = 120 + 5 * np.random.default_rng(0).standard_normal((2, *shape), np.float32)
    times = []
    for tool in (ours, peer_at_its_fastest, peer_by_its_class):
        sweep_ms(tool, other, pixel_um, WARM_UP_DEPTHS)
        times.append(sweep_ms(tool, frame, pixel_um, DEPTHS))
    own, fastest, by_class = times
    near, far = DEPTHS_UM[pixel_um]
    return (
        f"| {shape[1]} × {shape[0]} | {near} to {far} µm on {pixel_um} µm | {own[0]:.1f} ms "
        f"| {fastest[0] / own[0]:.1f} | {fastest[1] / own[1]:.1f} | {by_class[0] / own[0]:.1f} |"
    )


if __name__ == "__main__":
    cores = psutil.cpu_count()
    torch.set_num_threads(cores)
    print(f"{cores} cores, {DEPTHS} depths\n")
    print(
        "| frame | depths and pixels | ours, a depth | PyHoloscope at its fastest, a depth "
        "| the same, whole sweep | its `Holo.process`, a depth |\n|---|---|---|---|---|---|"
    )
    with scipy.fft.set_workers(cores):
        for shape in SHAPES:
            for pixel_um in DEPTHS_UM:
                print(row(shape, pixel_um), flush=True)
