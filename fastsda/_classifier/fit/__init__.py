"""The steps of a fit, in their order. Each is a function from values to a value."""

from fastsda._classifier.config import FitConfig
from fastsda._classifier.fit import diagnostics
from fastsda._classifier.fit.adaptation import adapt
from fastsda._classifier.fit.corpus import read_corpus, with_meanings
from fastsda._classifier.fit.meaning import train_with_meanings
from fastsda._classifier.fit.scorer import final_deferral, final_scorer
from fastsda._classifier.fit.source import Source
from fastsda._classifier.fit.task import pose_task
from fastsda._classifier.fit.teaching import teach, teach_labels
from fastsda._classifier.steps import Steps
from fastsda._classifier.unlabeled import UnlabeledData
from fastsda._model import FitInfo, Model, Sigmoid, Softmax
from fastsda._pretrained import EmbeddingCache, WordVectors
from fastsda._utils.progress import progress_bar


def fit_model(
    config: FitConfig,
    source: Source,
    target: UnlabeledData,
    others: UnlabeledData,
    vectors: WordVectors | None,
    teacher: EmbeddingCache | None,
) -> tuple[Model, Steps]:
    corpus = read_corpus(config, source, target, others)
    if vectors is not None:
        corpus = with_meanings(corpus, vectors)
    steps, task = pose_task(config, source, corpus)
    about_target = list(diagnostics.about_target(corpus))
    with progress_bar(config.verbose, "classifier", 2) as bar:
        head = config.new_head(
            source.classes,
            task.n_classes,
            is_bag=corpus.is_bag,
            is_vectorised=corpus.vectorizer is not None,
            is_multilabel=task.is_multilabel,
        )
        task, first = train_with_meanings(head, task, steps.features, corpus)
        bar.update()
        trained = adapt(first, task, config.self_training)
        bar.update()
    if teacher is not None:
        lesson = teach_labels if task.is_multilabel else teach
        trained = lesson(
            trained, task, teacher, config, corpus, is_foreign=diagnostics.is_foreign(about_target)
        )

    link = Sigmoid(trained.thresholds, source.form) if source.form else Softmax()
    info = FitInfo(
        C=trained.head.C_,
        validation_score=first.held_out.accuracy,
        self_trained=trained.self_trained,
        diagnostics=(*diagnostics.about_fit(source, corpus, first, trained), *about_target, *trained.notes),
        in_source=corpus.in_source,
    )
    model = Model(
        classes=source.classes,
        scorer=final_scorer(trained, steps, source, link, is_bag=corpus.is_bag),
        link=link,
        inverse_temperature=trained.sharpness,
        prior=source.assumed_shares(trained.estimated_prior),
        info=info,
        deferral=final_deferral(trained.deferral, source),
        n_threads=config.n_threads,
    )
    return model, steps
