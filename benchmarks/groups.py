"""What 66 keys and clicks teach when a simulated labeller starts from groups, against 200 labels.

    python benchmarks/groups.py [--data ../shared] [--seeds 611 612 613]

The algae are real, and the ten taxa are in simulated frames. Each seed splits the holograms into
three folds, and each fold is held out in turn: it is never grouped or labelled. Every way trains
the same classifier, the one of Learn as I label.

The labeller knows each true class, and never gives a wrong label. It pays one action to open the
gallery, and one for each stray clicked out, right-click and class's key.
Scrolling through a group is not counted.
"""

import numpy as np
import pandas as pd
from classifier_accuracy import ALGAE_OPTICS, project_of, searched
from reference_sets import sets_parser

from napari_holo3d import load_model
from napari_holo3d.learn.active_learning import LinearProbe, standardised, uncertainty_sampling
from napari_holo3d.learn.grouping import Pool
from napari_holo3d.workflows.classification.features import features_of
from napari_holo3d.workflows.classification.groups import SIZES

SINGLES, ACTIONS, FOLDS, DRAWS = 200, 66, 3, 10
LABELS_WORTH_A_CLICK = 4
FALSE_FIND = "not an organism"


def described(project, labels, holograms):
    objects = project.objects
    return {
        "features": features_of(project, load_model("starter"), list(objects.object_id)).to_numpy(),
        "sizes": objects[SIZES].to_numpy(float),
        "labels": np.asarray(labels, str),
        "holograms": np.asarray(holograms, str),
    }


def algae(args, seed):
    with np.load(args.data / "holograms/algae-fields/crops.npz") as saved:
        crops, labels, holograms = saved["crops"], saved["labels"], saved["hologram"]
    with project_of(crops, labels, ALGAE_OPTICS, holograms) as project:
        return described(project, project.objects.label, project.objects.group)


def taxa(args, seed):
    """False finds are grouped and labelled like the rest, but are no part of the test."""
    with searched(args, "ten taxa", seed) as (project, _, labels):
        found = project.objects
        return described(
            project, labels.reindex(found.object_id).fillna(FALSE_FIND), found.frame_id
        )


def cached(args, make, seed):
    path = args.sets / f"groups, {make.__name__} {seed if make is taxa else 'real'}.npz"
    if not path.exists():
        args.sets.mkdir(parents=True, exist_ok=True)
        np.savez(path, **make(args, seed))
    return dict(np.load(path))


def look_over(truth):
    """The places in a group that get its key, and the actions that takes.

    It keeps one class up to some place, clicks out the strays before that, and drops the rest with
    a right-click. It reaches past a stray only for enough labels.
    """
    is_kept = truth == np.unique(truth)[:, None]
    clicks = (~is_kept).cumsum(1) + (np.arange(len(truth)) < len(truth) - 1)
    worth = np.where(is_kept, is_kept.cumsum(1) - LABELS_WORTH_A_CLICK * clicks, -np.inf)
    kind, last = np.unravel_index(worth.argmax(), worth.shape)
    return np.flatnonzero(is_kept[kind, : last + 1]), clicks[kind, last] + 1


def by_groups(features, sizes, truth):
    """The rows that have labels when the actions run out."""
    targets, shown, spent = np.full(len(truth), -1), np.zeros(len(truth), int), 1
    while True:
        group = Pool(features, sizes, targets, targets < 0, shown).next_group()
        kept, actions = look_over(truth[group])
        if (spent := spent + actions) > ACTIONS:
            return np.flatnonzero(targets >= 0)
        targets[group[kept]] = truth[group[kept]]
        shown[group] += 1


def by_proposals(features, truth, count):
    """Single labels as Learn as I label proposes them, with none spent on its random sample."""
    rows = []
    while len(rows) < count:
        probe = LinearProbe.fit(features[rows], truth[rows], truth.max() + 1)
        waiting = ~np.isin(np.arange(len(truth)), rows)
        rows += uncertainty_sampling(features, probe and probe.predict(features), waiting, 6)
    return rows[:count]


def scores(objects, seed):
    rng, features = np.random.default_rng(seed), standardised(objects["features"])
    names, truth = np.unique(objects["labels"], return_inverse=True)
    holograms, places = np.unique(objects["holograms"], return_inverse=True)
    folds = rng.permutation(len(holograms))[places] % FOLDS
    for fold in range(FOLDS):
        pool, test = np.flatnonzero(folds != fold), (folds == fold) & (names[truth] != FALSE_FIND)
        grouped = objects["features"][pool], objects["sizes"][pool], truth[pool]
        ways = {f"groups, {ACTIONS} actions": [by_groups(*grouped)]}
        proposed = by_proposals(features[pool], truth[pool], SINGLES)
        for count in ACTIONS, SINGLES:
            ways[f"{count} at random"] = [rng.permutation(len(pool))[:count] for _ in range(DRAWS)]
            ways[f"{count} proposed"] = [proposed[:count]]
        ways["every label"] = [slice(None)]
        for way, draws in ways.items():
            for rows in (pool[each] for each in draws):
                probe = LinearProbe.fit(features[rows], truth[rows], len(names))
                right = np.mean(probe.predict(features[test]).argmax(1) == truth[test])
                yield {"way": way, "seed": seed, "right": right, "labels": len(rows)}


def main():
    args = sets_parser(__doc__, [611, 612, 613]).parse_args()
    for make in algae, taxa:
        rows = [row for seed in args.seeds for row in scores(cached(args, make, seed), seed)]
        means = pd.DataFrame(rows).groupby(["way", "seed"], sort=False).mean()
        for way, each in means.groupby("way", sort=False):
            by_seed = ", ".join(f"{right:.3f}" for right in each.right)
            print(
                f"{make.__name__}, {way}: right {each.right.mean():.3f} ({by_seed}), "
                f"from {each.labels.mean():.0f} labels",
                flush=True,
            )


if __name__ == "__main__":
    main()
