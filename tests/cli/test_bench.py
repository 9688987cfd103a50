def test_check_prints_a_range_that_detect_takes(holo3d):
    holo3d("simulate run --count 2 --shape 256 256 --per-frame 4 --z-range-um 150 250 --out run")
    given = "run/frames.tif --optics run/optics.toml"
    *verdicts, last = holo3d(f"check {given}").out.splitlines()
    assert len(verdicts) == 6
    flag, near, far = last.split()[-3:]
    assert 50 < float(near) < 170 < 230 < float(far) < 500
    assert "object" in holo3d(f"detect {given} --project p", flag, near, far).out
    assert "reversed" in holo3d(f"check {given} --z-range-um 300 100", status=1).err
