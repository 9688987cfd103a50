import json
import struct
from datetime import UTC, datetime

import numpy as np
import pytest
import tifffile

from napari_holo3d.data.formats import circumstances_of

SECONDS = int(datetime(2021, 6, 3, 14, 30, 5, tzinfo=UTC).timestamp())
TIME = "2021-06-03T14:30:05"
FRAME = np.zeros((8, 8), np.uint8)


@pytest.mark.parametrize(
    ("seconds", "counts", "coefficients", "expected"),
    [
        (SECONDS, 3000, (0, 0.01, -5), (TIME, 25)),
        (SECONDS, 3000, (0, 0, 0), (TIME, None)),
        (SECONDS, 3000, (1e-6, 0.01, -5), (TIME, None)),
        (SECONDS, 0, (0, 0.01, -5), (TIME, None)),
        (SECONDS, 3000, (0, 0.01, float("nan")), (TIME, None)),
        (600, 3000, (0, 0.01, -5), (None, 25)),
        (2**32 - 1, 2**32 - 1, (0, 0.01, -5), (None, None)),
    ],
)
def test_a_lisst_trailer_gives_what_is_plausible(tmp_path, seconds, counts, coefficients, expected):
    trailer = bytearray(2048)
    trailer[0:16] = struct.pack("<QQ", seconds, counts)
    trailer[116:128] = struct.pack("<3f", *coefficients)
    (path := tmp_path / "a.pgm").write_bytes(b"P5\n1600 1200 255\n" + bytes(1600 * 1200) + trailer)
    assert circumstances_of(path) == expected


@pytest.mark.parametrize(
    ("given", "expected"),
    [(TIME + ".250+02:00", TIME), ("1970-01-01T00:00:00", None), ("2021-13-03T14:30:05", None)],
)
def test_an_ome_tiff_gives_its_acquisition_date(tmp_path, given, expected):
    tifffile.imwrite(path := tmp_path / "a.ome.tif", FRAME, metadata={"AcquisitionDate": given})
    assert circumstances_of(path) == (expected, None)


def test_micro_manager_gives_its_time_and_a_plain_tiff_none(tmp_path):
    tags = json.dumps({"ChannelIndex": 0, "ReceivedTime": "2021-06-03 14:30:05.120 -0700"})
    tifffile.imwrite(tmp_path / "a.tif", FRAME, extratags=[(51123, "s", 0, tags, True)])
    tifffile.imwrite(tmp_path / "b.tif", FRAME, datetime=True)
    assert [circumstances_of(tmp_path / name).time for name in ("a.tif", "b.tif")] == [TIME, None]
