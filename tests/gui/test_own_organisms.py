"""From real plankton to classes of one's own, by mouse and keyboard.

The labels here are model-labelled: a rule on each object's size stands in for a person.
"""

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest

from napari_holo3d import Optics


def test_real_plankton_is_opened_labelled_and_classified(gui, holograms, tmp_path):
    panel, state = gui.panel, gui.state
    np.save(tmp_path / "pond.npy", np.load(holograms / "plankton-field/fig1_data.npy")[:512, :512])
    gui.drop(tmp_path / "pond.npy")
    gui.type_optics(Optics(0.633, 3.6, 1.33))
    QTest.keyClick(panel.load_step.classes.choice, Qt.Key.Key_Down)
    gui.type(panel.load_step.classes.names, "small, large=2, debris")
    gui.click(panel.load_step.open_button)
    assert {each.name: each.cells for each in state.classes} == {
        "small": 1,
        "large": 2,
        "debris": 0,
    }

    gui.step("Objects")
    gui.type_range(panel.objects_step.range, 2000, 3300)
    gui.click(panel.objects_step.detect_all_button)
    sizes_um = state.project.objects.set_index("object_id").diameter_um.fillna(0)
    is_large = sizes_um > sizes_um.median()
    assert len(sizes_um) >= 30

    gui.step("Label")
    gui.press("X")
    gui.settle()
    assert state.object_count == len(sizes_um) - 1
    for _ in range(20):
        gui.press("2" if is_large[state.selection[0]] else "1")
        gui.settle()
    assert state.counts["small"] + state.counts["large"] == 20

    gui.step("Classify")
    gui.click(panel.classify_step.train_button)
    gui.click(panel.classify_step.scope_buttons["project"])
    new = state.project.objects.query("label.isna()")
    assert set(new.prediction) == {"small", "large"}
    assert ((new.prediction == "large") == new.object_id.map(is_large)).mean() > 0.7
