"""Time the amplitude at a new depth beside PyHoloscope, in one run, on a simulated frame."""

import argparse

import numpy as np
import pyholoscope
import scipy.fft
from timing import median_ms

from napari_holo3d import Optics, Refocuser

OPTICS = Optics(wavelength_um=0.65, pixel_um=0.5, medium_index=1.333)


def pyholoscope_amplitude(frame):
    """PyHoloscope's own route to a new depth: single precision, with its Numba kernel."""
    holo = pyholoscope.Holo(
        mode=pyholoscope.INLINE,
        wavelength=OPTICS.medium_wavelength_um * 1e-6,
        pixel_size=OPTICS.pixel_um * 1e-6,
        precision="single",
        numba=True,
    )

    def amplitude(z_um):
        holo.depth = z_um * 1e-6
        return np.abs(holo.process(frame))

    return amplitude


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", type=int, nargs=2, default=(2048, 2048))
    parser.add_argument("--z-range-um", type=float, nargs=2, default=(100, 400))
    arguments = parser.parse_args()
    frame = np.random.default_rng(0).normal(120, 5, arguments.shape).astype(np.float32)
    depths = np.linspace(*arguments.z_range_um, 40)
    peer = pyholoscope_amplitude(frame)

    def threaded_peer(z_um):
        with scipy.fft.set_workers(-1):
            return peer(z_um)

    ours = median_ms(Refocuser(frame, OPTICS).amplitude, depths)
    print(f"{'napari-holo3d':40}{ours:8.1f} ms")
    for name, amplitude in {
        "PyHoloscope": peer,
        "PyHoloscope, FFT on all cores": threaded_peer,
    }.items():
        theirs = median_ms(amplitude, depths)
        print(f"{name:40}{theirs:8.1f} ms  {theirs / ours:5.1f} times ours")


if __name__ == "__main__":
    main()
