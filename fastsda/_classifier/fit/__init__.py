"""The steps of a fit, in their order. Each is a function from values to a value."""

from contextlib import nullcontext

from fastsda._classifier.config import FitConfig
from fastsda._classifier.fit import diagnostics
from fastsda._classifier.fit.adaptation import adapt
from fastsda._classifier.fit.corpus import read_corpus, with_few_copies, with_word_vectors
from fastsda._classifier.fit.large import LargeSource
from fastsda._classifier.fit.scorer import final_deferral, final_prior, final_scorer
from fastsda._classifier.fit.source import Source
from fastsda._classifier.fit.task import build_features
from fastsda._classifier.fit.teaching import teach
from fastsda._classifier.fit.training import train_on_all_rows, train_on_source, train_with_word_vectors
from fastsda._classifier.steps import Steps
from fastsda._classifier.unlabeled import UnlabeledData
from fastsda._model import FitInfo, Model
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
    source, large = LargeSource.split(config, source)
    for unlabelled in (target, others):
        if large is not None or (unlabelled.is_large and config.can_stream(source.documents)):
            unlabelled.keep_sample(config.seed)
    corpus = read_corpus(config, source, target, others, None if large is None else large.vocabulary_texts)
    if vectors is not None:
        corpus = with_word_vectors(corpus, vectors)
    with nullcontext(corpus) if large is None else large.added_to(corpus, config) as corpus:
        all_target_rows = corpus.target_rows
        corpus = with_few_copies(corpus)
        about_target = list(diagnostics.about_target(corpus, all_target_rows))
        steps, task = build_features(config, source, corpus)
        with progress_bar(config.verbose, "classifier", 2) as bar:
            is_vectorised = corpus.vectorizer is not None
            head = config.new_head(
                source.classes, task.link, task.n_classes, is_bag=corpus.is_bag, is_vectorised=is_vectorised
            )
            if vectors is None:
                first = train_on_source(head, task)
            else:
                task, first = train_with_word_vectors(head, task, steps.features, corpus)
            if large is not None:
                first = train_on_all_rows(first, task, large.rows(corpus, steps.features), config.verbose)
            bar.update()
            trained = adapt(first, task, config.self_training)
            bar.update()
    if teacher is not None:
        is_foreign = diagnostics.is_foreign(about_target)
        trained = teach(trained, task, teacher, config, corpus, is_foreign=is_foreign)

    about_fit = diagnostics.about_fit(source, corpus, first, trained)
    info = FitInfo(
        C=trained.head.C_,
        validation_score=first.validation_score,
        self_trained=trained.self_trained,
        diagnostics=(*about_fit, *about_target, *trained.diagnostics),
        in_source=corpus.in_source,
    )
    prior = final_prior(trained, source, corpus.is_trained)
    model = Model(
        classes=source.classes,
        scorer=final_scorer(trained, steps, source, prior, is_bag=corpus.is_bag),
        link=trained.link,
        inverse_temperature=trained.inverse_temperature,
        prior=prior,
        info=info,
        deferral=final_deferral(trained.deferral, source),
        n_threads=config.n_threads,
    )
    return model, steps
