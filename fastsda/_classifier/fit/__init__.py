"""The steps of a fit, in their order. Each is a function from values to a value."""

from fastsda._classifier.fit import diagnostics
from fastsda._classifier.fit.adaptation import adapt
from fastsda._classifier.fit.corpus import read_corpus, with_meanings
from fastsda._classifier.fit.meaning import train_with_meanings
from fastsda._classifier.fit.scorer import final_scorer
from fastsda._classifier.fit.source import Source
from fastsda._classifier.fit.task import pose_task
from fastsda._classifier.fit.teaching import teach, teach_labels
from fastsda._classifier.pool import Pool
from fastsda._classifier.recipe import Recipe
from fastsda._model import Model, MultilabelModel, Record
from fastsda._pretrained import Encodings, WordVectors
from fastsda._utils.progress import progress_bar


def fit_model(
    recipe: Recipe,
    source: Source,
    target: Pool,
    others: Pool,
    vectors: WordVectors | None,
    teacher: Encodings | None,
) -> Model:
    corpus = read_corpus(recipe, source, target, others)
    if vectors is not None:
        corpus = with_meanings(corpus, vectors)
    steps, task = pose_task(recipe, source, corpus)
    doubts = list(diagnostics.about_target(corpus))
    with progress_bar(recipe.verbose, "classifier", 2) as bar:
        head = recipe.new_head(
            source.classes,
            task.n_classes,
            is_bag=corpus.is_bag,
            is_vectorised=corpus.vectorizer is not None,
            is_multilabel=task.is_multilabel,
        )
        task, first = train_with_meanings(head, task, steps.features, corpus)
        bar.update()
        trained = adapt(first, task, recipe.self_training)
        bar.update()
    if teacher is not None:
        lesson = teach_labels if task.is_multilabel else teach
        trained = lesson(trained, task, teacher, recipe, corpus, is_foreign=diagnostics.is_foreign(doubts))
    scorer, deferral = final_scorer(trained, steps, source, is_bag=corpus.is_bag)

    found = [*diagnostics.about_fit(source, corpus, first, trained), *doubts]
    record = Record(
        trained.head.C_,
        first.held_out.accuracy,
        trained.self_trained,
        [(code, message) for code, message in (*found, *trained.notes)],
        corpus.in_source,
        source.assumed_shares(trained.estimated_prior),
    )
    parts = source.classes, steps, scorer, trained.sharpness, record, deferral
    return (
        MultilabelModel(*parts, thresholds=trained.thresholds, form=source.form)
        if source.form
        else Model(*parts)
    )
