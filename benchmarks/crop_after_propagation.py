"""Does `fast3d` gain if its volume is cropped after propagation, so that outside light counts?

Compare it with `classifier_accuracy.py networks`, whose `fast3d` is from nothing too.
"""

from dataclasses import replace

from classifier_accuracy import OPTICS, crop_scores, project_of, reference_crops
from reference_sets import sets_parser

from napari_holo3d.learn.architectures import architecture_named
from napari_holo3d.learn.inputs.volumes import Volume
from napari_holo3d.learn.model import Model, ModelCard
from napari_holo3d.learn.networks.fast import Fast3d
from napari_holo3d.learn.splits import hold_out
from napari_holo3d.learn.training import recipe_for
from napari_holo3d.learn.training_loop import fit, seeded
from napari_holo3d.learn.uncertainty import Uncertainty
from napari_holo3d.optics.arrays.device import default_device
from napari_holo3d.workflows.classification.training_set import TrainingSet

MARGIN_PX = 8


class CroppedAfter(Fast3d):
    def features(self, planes):
        inside = slice(MARGIN_PX, -MARGIN_PX)
        return super().features(replace(planes, fields=planes.fields[..., inside, inside]))


def main():
    arguments = sets_parser(__doc__, [7]).parse_args()
    crops, labels = reference_crops(arguments, arguments.seeds[0])
    usual = architecture_named("fast3d").volume(Volume.across(64, 128, OPTICS))
    wide = replace(usual, side=usual.side + 2 * MARGIN_PX)
    with project_of(crops[:1600], labels[:1600]) as project:
        labelled = TrainingSet.of(project)
        card = ModelCard("fast3d", labelled.classes, OPTICS, wide, "a benchmark")
        recipe, examples = recipe_for(card), labelled.examples(wide)
    # These are shares of the view, and must move the objects as far as before.
    moves = {
        name: getattr(recipe.augmentation, name) * usual.side / wide.side
        for name in ("shift", "bend")
    }
    recipe = replace(recipe, augmentation=replace(recipe.augmentation, **moves))
    split = hold_out(labelled.objects, recipe.validation_share, seed=0)
    with seeded(0):
        network = CroppedAfter(len(card.classes)).to(default_device())
    fit(network, examples[split.training], examples[split.held_out], recipe, seed=0)
    model = Model(card, network, Uncertainty(network.feature_count), "")
    print(crop_scores(model, crops[1600:], labels[1600:]))


if __name__ == "__main__":
    main()
