"""`python -m napari_holo3d` is `holo3d`."""

from napari_holo3d.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
