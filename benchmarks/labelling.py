"""Simulated labelling of the reference crops: proposed and random order, and the review."""

import numpy as np
from classifier_accuracy import crops_parser, project_of, reference_crops

from napari_holo3d import load_model
from napari_holo3d.data.labels import is_set_aside
from napari_holo3d.workflows.assistant import Assistant

COUNTS = (100, 200, 300, 400, 600)
POOL = 1600


def accuracy(advice, truth):
    return np.mean([advice.guesses.prediction[each] == truth[each] for each in list(truth)[POOL:]])


def label_in_order(assistant, truth, rng, proposed):
    """The accuracy on the last 800 at each of COUNTS. Set-aside labels count, and never train."""
    project, pool, accuracies = assistant.project, list(truth)[:POOL], []
    project.set_label(pool, None)
    # Each seed starts from its own random labels. Set-aside ones would be wasted on random order.
    randoms = [each for each in rng.permutation(pool) if not is_set_aside(each)]
    done = 0
    for count in COUNTS:
        while done < count:
            ids = randoms[done : 14 if proposed else count] or assistant.advise(False).proposals
            ids = ids[: count - done]
            project.labels.set({each: truth[each] for each in ids})
            done += len(ids)
        accuracies.append(accuracy(assistant.advise(False), truth))
    return accuracies


def found_by_review(assistant, truth, rng):
    pool, names = list(truth)[:POOL], sorted(set(truth.values()))
    changed = rng.choice(pool, POOL // 20, replace=False).tolist()
    wrong = {each: str(rng.choice([n for n in names if n != truth[each]])) for each in changed}
    assistant.project.labels.set({each: truth[each] for each in pool} | wrong)
    return np.isin(changed, assistant.review().index[: POOL // 10]).mean()


def main():
    arguments = crops_parser(__doc__).parse_args()
    crops, labels = reference_crops(arguments.data, arguments.seed)
    with project_of(crops, [None] * len(crops)) as project:
        truth = dict(zip(project.object_ids(), labels.tolist(), strict=True))
        project.labels.set_unsure(list(truth)[POOL:])  # so that they are never proposed
        assistant = Assistant(project, load_model("starter"))
        print("labels  ", *(f"{count:6}" for count in COUNTS))
        for name, proposed in (("random  ", False), ("proposed", True)):
            rngs = map(np.random.default_rng, range(5))
            means = np.mean([label_in_order(assistant, truth, rng, proposed) for rng in rngs], 0)
            print(name, *(f"{each:6.1%}" for each in means))
        shares = [found_by_review(assistant, truth, np.random.default_rng(n)) for n in range(5)]
        print("Wrong labels in the first tenth of the review:", *(f"{each:.0%}" for each in shares))


if __name__ == "__main__":
    main()
