"""Simulated sets from the independent simulator in the data folder, made once and then kept."""

import argparse
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np


def sets_parser(description, seeds):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared")
    parser.add_argument("--seeds", type=int, nargs="+", default=seeds)
    kept = Path(tempfile.gettempdir()) / "holo3d-reference-sets"
    parser.add_argument("--sets", type=Path, default=kept, help="where the sets are kept")
    return parser


def made_set(args, name, command, seed):
    """The folder of a set. Its organisms are of taxa that no shipped network was trained on."""
    script, kind, *options = command.split()
    if not (folder := args.sets / f"{name} {seed}").exists():
        partial = args.sets / f"{name} {seed}.partial"
        partial.mkdir(parents=True, exist_ok=True)
        if kind == "organisms":
            write_kept_out_taxa(args.data / "photographs/photographs.npz", partial / "taxa.npz")
            options += ["--photographs", partial / "taxa.npz"]
        make = [sys.executable, args.data / "reference" / script, kind, partial, *options]
        subprocess.run([*make, "--seed", str(seed)], check=True)
        partial.rename(folder)
    return folder


def write_kept_out_taxa(photographs, path):
    script = Path(__file__).parents[1] / "scripts" / "photographs.py"
    with np.load(photographs) as saved:
        pixels, shapes, taxa = saved["pixels"], saved["shapes"], saved["labels"]
    kept = np.isin(taxa, runpy.run_path(str(script))["KEPT_OUT_TAXA"])
    np.savez(
        path, pixels=pixels[kept.repeat(shapes.prod(1))], shapes=shapes[kept], labels=taxa[kept]
    )
