"""Simulated labelling of the reference crops: proposed and random order, and the review."""

from contextlib import contextmanager, suppress

import numpy as np
from classifier_accuracy import project_of, reference_crops
from reference_sets import sets_parser

from napari_holo3d import load_model
from napari_holo3d.errors import Cancelled
from napari_holo3d.workflows.classification.assistant import Assistant

COUNTS = (100, 200, 300, 400, 600)
POOL = 1600


def accuracy(assistant, truth):
    # Asking for advice draws objects, which would then not train. The draw is taken back.
    with suppress(Cancelled), assistant.project.transaction():
        guesses = assistant.advise(False).guesses.prediction
        raise Cancelled
    return np.mean([guesses[each] == truth[each] for each in list(truth)[POOL:]])


@contextmanager
def unlabelled(crops, labels):
    """An assistant on a new project, and the truth."""
    with project_of(crops, labels) as project:
        project.set_label(project.object_ids(), None)
        truth = dict(zip(project.object_ids(), labels.tolist(), strict=True))
        project.labels.set_unsure(list(truth)[POOL:])  # so that they are never proposed
        yield Assistant(project, load_model("starter")), truth


def label_in_order(assistant, truth, rng, proposed):
    """The accuracy on the last 800 at each of COUNTS, which include the random sample."""
    project, pool, accuracies = assistant.project, list(truth)[:POOL], []
    randoms = rng.permutation(pool).tolist()
    done = 0
    for count in COUNTS:
        while done < count:
            ids = randoms[done : 14 if proposed else count] or assistant.advise(False).proposals
            ids = ids[: count - done]
            project.labels.set({each: truth[each] for each in ids})
            done += len(ids)
        accuracies.append(accuracy(assistant, truth))
    return accuracies


def found_by_review(assistant, truth, rng):
    pool, names = list(truth)[:POOL], sorted(set(truth.values()))
    changed = rng.choice(pool, POOL // 20, replace=False).tolist()
    wrong = {each: str(rng.choice([n for n in names if n != truth[each]])) for each in changed}
    assistant.project.labels.set({each: truth[each] for each in pool} | wrong)
    return np.isin(changed, assistant.review().index[: POOL // 10]).mean()


def main():
    arguments = sets_parser(__doc__, [611]).parse_args()
    crops, labels = (each[: POOL + 800] for each in reference_crops(arguments, arguments.seeds[0]))
    print("labels  ", *(f"{count:6}" for count in COUNTS))
    for name, proposed in (("random  ", False), ("proposed", True)):
        rows = []
        for rng in map(np.random.default_rng, range(5)):
            with unlabelled(crops, labels) as (assistant, truth):
                rows.append(label_in_order(assistant, truth, rng, proposed))
        print(name, *(f"{each:6.1%}" for each in np.mean(rows, 0)))
    with unlabelled(crops, labels) as (assistant, truth):
        shares = [found_by_review(assistant, truth, np.random.default_rng(n)) for n in range(5)]
        print("Wrong labels in the first tenth of the review:", *(f"{each:.0%}" for each in shares))


if __name__ == "__main__":
    main()
