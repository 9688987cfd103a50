"""Find, focus, label and classify microscopic objects in holograms."""

import lazy_loader

# Lazy, so that plugin discovery and `holo3d --help` don't wait for torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
