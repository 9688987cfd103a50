"""Time the amplitude at a new depth beside the peers, each in a process, on simulated frames."""

import json
import os
import subprocess
import sys

import numpy as np
from timing import median_ms, peak_mb

WAVELENGTH_UM, PIXEL_UM, INDEX = 0.65, 0.5, 1.333
SHAPES = ((512, 512), (1080, 1440), (2048, 2048), (3000, 4096))


def ours(frame):
    from napari_holo3d import Optics, Refocuser

    return Refocuser(frame, Optics(WAVELENGTH_UM, PIXEL_UM, INDEX)).amplitude


def pyholoscope(frame, workers=1):
    """In single precision, with its Numba kernel."""
    import pyholoscope as peer
    import scipy.fft

    lengths = WAVELENGTH_UM / INDEX * 1e-6, PIXEL_UM * 1e-6
    holo = peer.Holo(peer.INLINE, *lengths, precision="single", numba=True)

    def amplitude(z_um):
        holo.depth = z_um * 1e-6
        with scipy.fft.set_workers(workers):
            return np.abs(holo.process(frame))

    return amplitude


def nrefocus(frame):
    """With FFTW on all cores, and no padding."""
    from nrefocus.iface import RefocusPyFFTW

    field = RefocusPyFFTW(frame, WAVELENGTH_UM * 1e-6, PIXEL_UM * 1e-6, INDEX, padding=False)
    return lambda z_um: np.abs(field.propagate(-z_um * 1e-6))


def bare_fft(frame):
    import torch

    spectrum = torch.fft.fft2(torch.from_numpy(frame))
    return lambda _: torch.fft.ifft2(spectrum)


TOOLS = {
    "napari-holo3d": ours,
    "PyHoloscope": pyholoscope,
    "PyHoloscope, FFT on all cores": lambda frame: pyholoscope(frame, os.cpu_count()),
    "nrefocus with pyfftw": nrefocus,
    "bare inverse FFT in torch": bare_fft,
}


def measure(name):
    for shape in SHAPES:
        frame = 120 + 5 * np.random.default_rng(0).standard_normal(shape, np.float32)
        depths = np.linspace(100, 400, 5 if "nrefocus" in name else 15)
        yield median_ms(TOOLS[name](frame), depths), peak_mb()


def main():
    if len(sys.argv) > 1:
        print(json.dumps(list(measure(sys.argv[1]))))
        return
    command = [sys.executable, "-W", "ignore", __file__]
    results = {name: json.loads(subprocess.check_output([*command, name])) for name in TOOLS}
    for index, (height, width) in enumerate(SHAPES):
        print(f"{width} × {height}")
        for name, rows in results.items():
            ms, megabytes = rows[index]
            ratio = ms / results["napari-holo3d"][index][0]
            print(f"  {name:32}{ms:8.1f} ms {ratio:5.1f} times ours {megabytes:6.0f} MB")


if __name__ == "__main__":
    main()
