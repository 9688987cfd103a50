import numpy as np
import pytest

from napari_holo3d.simulation.sample import sample_run


@pytest.mark.parametrize("kind", ["point-source", "off-axis", "phase-shift"])
def test_each_geometrys_sample_opens_and_gives_its_objects(gui, kind):
    sample, panel = sample_run(kind), gui.panel
    gui.viewer.open_sample("napari-holo3d", f"simulated-{kind}")
    gui.settle()
    assert panel.load_step.geometry_form.value() == sample.geometry
    gui.click(panel.load_step.open_button)
    assert len(gui.state.run.frame_ids) == 3
    gui.step("Objects")
    gui.click(panel.objects_step.detect_frame_button)
    assert len(gui.state.objects) == pytest.approx((sample.truth.frame == 0).sum(), abs=1)
    for row in gui.state.objects[:2].itertuples():
        gui.click_canvas(row.y_px, row.x_px)
        assert gui.state.selection == [row.object_id]
        for layer in (gui.points, gui.viewer.layers["Amplitude"], gui.viewer.layers["Outlines"]):
            assert layer.scale[0] == pytest.approx(row.pixel_um)


def test_cleaner_pictures_and_all_in_focus(detected):
    gui, step = detected, detected.panel.depth_step
    first = gui.state.objects.iloc[0]
    gui.click_canvas(first.y_px, first.x_px)
    plane, crop = gui.viewer.layers["Amplitude"].data, gui.session.editing.crop
    gui.step("Depth")
    gui.click(step.twin_free)
    assert gui.viewer.layers["Amplitude"].data.std() < plane.std()
    np.testing.assert_array_equal(gui.session.editing.crop, crop)  # It has no twin to lose.
    gui.click(step.twin_free)

    gui.click(step.kind_buttons["all in focus"])
    depths = gui.viewer.layers["Depth (µm)"].data
    assert 100 <= np.nanmedian(depths) <= 250
    gui.click(step.kind_buttons["phase"])
    assert "Depth (µm)" not in gui.viewer.layers
