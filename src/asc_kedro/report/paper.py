"""The methods paragraph, from what a study really did. Each passage is also an answer to TRIPOD+AI."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from asc_kedro import __version__
from asc_kedro.augment.settings import PUBLISHED
from asc_kedro.model.blend import Blend
from asc_kedro.model.records import BLEND
from asc_kedro.report.findings import Findings
from asc_kedro.report.performance import Performance
from asc_kedro.report.several import by_encoder
from asc_kedro.scoring.records import FINAL, Fit

ASC = "Alamdar et al., WACV 2026"
OURS = "added by asc-kedro, and not taken from the methods cited"
ADAPTATIONS = {
    "dino": "DINO (Caron et al., ICCV 2021)",
    "dino_asc": f"DINO (Caron et al., ICCV 2021) and our reconstruction of the ASC loss ({ASC})",
    "distil_asc": f"self-distillation under our reconstruction of the ASC loss ({ASC})",
    "mae": "masked autoencoding (He et al., CVPR 2022)",
}


@dataclass(frozen=True)
class Paper:
    """The passages, in order. One that does not apply is empty."""

    cohort: str
    omissions: str
    design: str
    annotations: str
    features: str
    reduction: str
    methods: str
    training: str
    search: str
    blend: str
    calibration: str
    statistics: str
    software: str

    @property
    def text(self) -> str:
        """In four paragraphs: the slides, their embeddings, the model and its evaluation."""
        paragraphs = [
            [self.cohort, self.omissions, self.design, self.annotations],
            [self.features, self.reduction],
            [self.methods, self.training, self.search, self.blend, self.calibration],
            [self.statistics, self.software],
        ]
        return "\n\n".join(" ".join(filter(None, passages)) for passages in paragraphs)


def write_paper(findings: Findings, performance: Performance) -> Paper:
    several = findings.by_encoder()

    def per_encoder(write: Callable[[Findings], str]) -> str:
        return by_encoder({name: write(one) for name, one in (several or {"": findings}).items()})

    return Paper(
        cohort=_cohort(findings),
        omissions=_omissions(findings),
        design=_design(findings),
        annotations=_annotations(findings),
        features=per_encoder(_features),
        reduction=per_encoder(_reduction),
        methods=per_encoder(_methods),
        training=per_encoder(_training),
        search=per_encoder(_search),
        blend=(_joint_blend(findings) if several else _blend(findings)) + _covariates(findings),
        calibration=_calibration(findings, performance),
        statistics=_statistics(findings, performance),
        software=_software(findings),
    )


def _cohort(findings: Findings) -> str:
    cohort, task = findings.cohort, findings.cohort.task
    used = {slide for fold in findings.folds.folds for slide in fold.slides}
    rows = [row for name, row in cohort.rows.items() if name in used and row.target]
    text = f"The cohort had {len(rows):,} labelled {'synthetic ' * cohort.synthetic}slides"
    if cohort.patients_known:
        text += f" from {len({row.patient for row in rows}):,} patients"
    if len(sites := {row.site for row in rows if row.site}) > 1:
        text += f" at {len(sites):,} sites"
    counts = Counter(task.group(row.target or ()) for row in rows)
    groups = ", ".join(f"{name}: {count:,}" for name, count in sorted(counts.items()))
    return f"{text} ({groups})." if len(counts) > 1 else f"{text}."


def _omissions(findings: Findings) -> str:
    failed = len(findings.tiles.failures)
    return f"{_count(failed, 'further slide')} could not be processed." if failed else ""


def _design(findings: Findings) -> str:
    folds, tested = findings.folds, [fold for fold in findings.folds.folds if fold.test]
    shown = tested or folds.folds
    sizes = {
        "training": [len(fold.train) for fold in shown],
        "validation": [len(set(fold.check) - set(fold.train)) for fold in shown],
        "test": [len(fold.test) for fold in shown],
    }
    sides = _series(f"{_span(counts)} {side}" for side, counts in sizes.items() if any(counts))
    design = folds.design.replace("the table's", "the cohort's predefined")
    text = f"Under {design}, there were {sides} slides{' in each fold' * (len(shown) > 1)}."
    if findings.cohort.patients_known:
        text += " No patient had slides on two sides of a split."
    else:
        text += " Patients were not recorded, so each slide was treated as independent."
    checks = (
        "validation slides"
        if any(sizes["validation"])
        else f"training slides, each scored by a model that had left it out ({len(shown[0].pairs)} inner folds)"
        if len(shown[0].pairs) > 1
        else "part of the training slides that a first fit had left out"
    )
    text += f" All choices were made on the {checks}"
    if not any(findings.cohort.rows[slide].target for fold in tested for slide in fold.test):
        return f"{text}; there were no labelled test slides, so the estimates are optimistic."
    refitted = " The saved model was then fitted on all labelled slides." * (not folds.shipped.test)
    return f"{text}, and none on test slides.{refitted}"


def _annotations(findings: Findings) -> str:
    if not findings.cohort.task.has_classes:
        return ""
    folds = findings.folds.folds
    if used := {slide for fold in folds for slide in fold.train if slide in fold.annotations}:
        return f"Lesion annotations of {_count(len(used), 'slide')} labelled their tiles, in training only."
    return "No annotations were used in training."


def _features(findings: Findings) -> str:
    tiles, settings, shipped = findings.tiles, findings.tile_settings, findings.folds.shipped
    if tiles.imported:
        names = sorted({i.facts.encoder for i in tiles.imported.values() if i.facts.encoder})
        named = f", by {_series(names)}" if names else ""
        return f"Tile embeddings of {findings.bags.size(shipped).width:,} features were computed beforehand{named}."
    encoder, slides = findings.encoders.folds[shipped.name], tiles.slides.values()
    history, backbone = encoder.history(), findings.backbone_settings
    text = (
        "Tissue was supplied as tile images"
        if all(slide.source.file.is_dir() for slide in slides)
        else f"Tissue was cut into tiles of {settings.size} px at {settings.mpp:g} µm per pixel"
    )
    counts = sorted(slide.tiling.count for slide in slides)
    name = Path(encoder.model).name if backbone.saved else encoder.model
    text += f" (median {counts[len(counts) // 2]:,} a slide), and each was embedded with {name}"
    text += "" if backbone.pretrained else ", from random weights"
    if encoder.method == "frozen":
        return f"{text}, kept frozen."
    steps = sum(phase.steps for phase in history.phases)
    return (
        f"{text}, after {steps:,} steps of {ADAPTATIONS[encoder.method]} on each fold's training "
        "slides, without labels."
    )


def _reduction(findings: Findings) -> str:
    """Say what each fold did to its bags and its tiles' scores, under all methods alike."""
    mil, bags, folds = findings.mil_settings, findings.bags, findings.folds.folds
    fits, text = findings.fits.fits, []

    def where(names: set[str]) -> str:
        saved = "including" if findings.folds.shipped.name in names else "but not in"
        some = f" (in {len(names)} of the {len(folds)} models fitted, {saved} the saved one)"
        return some if len(names) < len(folds) else ""

    if damped := {fit.fold for fit in fits if fit.damps_stain}:
        text.append(
            "The directions in which changes of colour and focus moved the training tiles' "
            f"embeddings were damped{where(damped)}."
        )
    if widths := [width for fold in folds if (width := mil.directions(bags.size(fold)))]:
        text.append(
            f"Embeddings were projected on {_span(widths)} principal directions of each fold's training tiles."
        )
    largest = max(bags[fold.name][slide].summary.count for fold in folds for slide in fold.train)
    if mil.bag_tiles != "all" and largest > mil.bag_tiles:
        text.append(
            f"Training used at most {mil.bag_tiles:,} tiles of a slide, chosen with the training "
            "labels; scoring used all tiles."
        )
    if contexts := {fit.fold: fit.context for fit in fits if fit.context}:
        share = _span([round(100 * context) for context in contexts.values()])
        text.append(
            f"Each tile's score drew on the mean of its neighbours', with a weight of {share}% "
            f"that was chosen on the training slides{where(set(contexts))}."
        )
    if text:
        text.append(f"{'These steps are' if text[1:] else 'This step is'} {OURS}.")
    return " ".join(text)


def saved_shares(findings: Findings) -> dict[str, float]:
    """Give each part's share of the saved model. A part that was dropped has 0."""
    return Blend.read(_shipped_fits(findings)[FINAL].model.folder / BLEND).shares


def _shipped_fits(findings: Findings) -> dict[str, Fit]:
    shipped = findings.folds.shipped.name
    return {fit.method: fit for fit in findings.fits.fits if fit.fold == shipped}


def _methods(findings: Findings) -> str:
    """Each sentence ends with the name that the tables give its method."""
    fits = _shipped_fits(findings)
    sentences = {
        name: fits[name].sentence or f"Slides were also scored by {fits[name].phrase}."
        for name in saved_shares(findings)
    }
    named = (f"{text.removesuffix('.')} [{name}]." for name, text in sentences.items())
    return " ".join([f"Slides were scored by {_count(len(sentences), 'method')}.", *named])


def _training(findings: Findings) -> str:
    mil, folds, fits = findings.mil_settings, findings.folds.folds, _shipped_fits(findings)
    if not any("epochs" in fits[name].parameters for name in saved_shares(findings)):
        return ""
    epochs = _span([mil.epochs_on(len(fold.train)) for fold in folds])
    return (
        f"The multiple-instance (MIL) networks were trained for {epochs} epoch{'s' * (epochs != '1')} from "
        f"{_count(mil.seeds, 'seed')}, with Adam (learning rate {mil.learning_rate:g}, weight decay "
        f"{mil.weight_decay:g}), minimising {findings.cohort.task.loss_name}."
    )


def _search(findings: Findings) -> str:
    if not (search := findings.searches.folds.get(findings.folds.shipped.name)):
        return ""
    settings, operations = findings.search_settings, search.winner.bounds
    sobol = sum(trial.sobol for trial in search.trials)
    trials = _count(sobol, "Sobol trial")
    if later := len(search.trials) - sobol:
        trials += f" and {later:,} of Bayesian optimisation"
    added = [name for name in operations if name not in PUBLISHED]
    sampled = findings.augment_settings.view_tiles
    ours = {
        f"the operation{'s' * (len(added) > 1)} {_series(added)}": added,
        f"extrapolation to {settings.reach:g} times an operation's strength": settings.reach > 1,
        "a drift of each whole slide along the operations' mean effects": settings.drift,
        f"predicting the augmented embeddings from those of {sampled} tiles a slide": len(
            findings.views
        ),
    }
    text = (
        f"Augmentation mixed each tile's embedding with that of an augmented copy (ASC; {ASC}), and the "
        f"strengths of {_count(len(operations), 'operation')} were chosen by validation loss in {trials}."
    )
    if additions := [words for words, applies in ours.items() if applies]:
        text += f" Not part of ASC, but added by asc-kedro: {'; '.join(additions)}."
    return text


def _blend(findings: Findings) -> str:
    return f"The final model adds {_adding(findings)} (in the saved model: {_kept(findings)})."


def _joint_blend(findings: Findings) -> str:
    several = findings.by_encoder()
    within = "; ".join(f"{name}: {_kept(one)}" for name, one in several.items())
    return (
        f"This was done with each encoder, and each encoder's model adds {_adding(findings)} (in the "
        f"saved model: {within}). The final model adds those models' calibrated logits, without any "
        f"that validated clearly worse than the best (their shares in the saved model: {_kept(findings)})."
    )


def _adding(findings: Findings) -> str:
    text = "the methods' standardised logits, in shares that follow a fixed rule"
    if findings.final_settings.methods:
        return text
    return f"{text}, without any method that validated clearly worse than the best"


def _kept(findings: Findings) -> str:
    return _series(f"{name} {share:.1%}" for name, share in saved_shares(findings).items() if share)


def _covariates(findings: Findings) -> str:
    if not (names := findings.cohort.covariates):
        return ""
    return (
        f" A Bayesian linear model of {_series(names)}, fitted within each fold with missing values "
        "set to the average, was added to it."
    )


def _calibration(findings: Findings, performance: Performance) -> str:
    task, sensitivity = findings.cohort.task, findings.final_settings.sensitivity
    text = f"It was calibrated by {task.calibration_name}, and its call is {task.rule}"
    if not performance.thresholds:
        return f"{text}."
    spans = performance.thresholds
    values = "; ".join(
        f"{name}: {span}" if len(spans) > 1 else span for name, span in spans.items()
    )
    how = (
        f"for a sensitivity of {sensitivity:.0%} in validation"
        if sensitivity
        else "at the class's prevalence"
    )
    return f"{text}, set {how} ({values})."


def _statistics(findings: Findings, performance: Performance) -> str:
    text, unit = (
        f"Performance is given by {performance.level}",
        "patient" if performance.patients else "slide",
    )
    if performance.level == "patient" and performance.patients != performance.slides:
        text += ", from the mean score of each patient's slides"
    has_classes = findings.cohort.task.has_classes
    if sum(bool(fold.test) for fold in findings.folds.folds) > 1:
        ranks = "AUCs" if has_classes else "Rank statistics"
        text += f". {ranks} were computed within each fold and averaged in proportion to the folds' sizes"
        if performance.one_sided_folds and has_classes:
            text += " (where a fold lacked a class, its standardised scores were ranked against the other folds')"
        text += ", and other measures over all folds together"
    if has_classes:
        text += (
            ". Proportions and AUCs have 95% Wilson intervals at their effective sample size, from a "
            f"variance that takes {unit}s as independent (DeLong's for the AUC)"
        )
    else:
        text += (
            f". The 95% intervals come from the variance of each {unit}'s influence on the estimate"
        )
    if performance.inflation > 1.05:
        text += f", multiplied by {performance.inflation:.1f} because the folds train on each other's test slides"
    return f"{text}."


def _software(findings: Findings) -> str:
    used = {
        ("PyTorch", "torch"): True,
        ("OpenSlide Python", "openslide-python"): findings.tiles.slides,
        ("Ax", "ax-platform"): findings.searches.folds,
    }
    names = (f"{name} {version(package)}" for (name, package), is_used in used.items() if is_used)
    return f"The analysis used asc-kedro {__version__} with {_series(names)}."


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _span(numbers: Sequence[int]) -> str:
    low, high = min(numbers), max(numbers)
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def _series(words: Iterable[str]) -> str:
    *first, last = [*words] or [""]
    return f"{', '.join(first)} and {last}" if first else last
