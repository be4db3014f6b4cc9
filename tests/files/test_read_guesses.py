"""Which columns are taken, and what becomes of their labels."""

import csv

import pytest
from file_support import ReviewFile

from fastsda._files import read_reviews

TEXTS = ["A lovely book that I read twice", "Dull and far too long for me"]


@pytest.fixture
def write(tmp_path):
    def write(columns):
        path = tmp_path / "reviews.csv"
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
        return path

    return write


@pytest.fixture
def read_labels(write):
    def read_labels(name, labels, **options):
        return read_reviews(
            write({"text": [f"Text {n}" for n in range(len(labels))], name: labels}), **options
        )

    return read_labels


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("reviewText", "overall"),
        ("reviews.text", "reviews.rating"),
        ("review_body", "star_rating"),
        (" Review Text ", "Rating (1-5)"),
        ("REVIEWTEXT", "Score"),
        ("cleaned_text", "product_rating"),
        ("What did you think?", "stars"),
    ],
)
def test_guesses_are_right_and_reported(write, text, label):
    others = {"review_id": ["R1", "R2"], "review_title": ["Nice one", "No good"], "num_reviews": [3, 4]}
    reviews = read_reviews(write({**others, text: TEXTS, label: [5, 1]}))
    assert reviews.X == TEXTS
    assert reviews.y.tolist() == ["positive", "negative"]
    assert f"Took the text from {text!r}. Change with --text." in reviews.notes
    assert f"Took the labels from {label!r}. Change with --label." in reviews.notes


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"text": TEXTS, "review": TEXTS}, {}, "'text' and 'review' could each be the text.*--text"),
        ({"pros": TEXTS, "cons": TEXTS, "stars": [1, 5]}, {}, "'pros' and 'cons'.*--text"),
        ({"text": TEXTS, "rating": [1, 5], "label": [0, 1]}, {}, "'rating' and 'label'.*--label"),
        ({"id": [1, 2], "rating": [1, 5]}, {}, "no column seems to hold text"),
        ({"text": TEXTS, "y": [0, 1]}, {"label": "class"}, "no column 'class'.*'text' and 'y'"),
        ({"text": TEXTS, "y": [0, 1]}, {"text": "y", "label": "y"}, "both"),
        ({"text": ["", ""], "y": [0, 1]}, {}, "no row has any text"),
        ({"text": TEXTS}, {"stars": "maybe"}, "stars must be"),
    ],
)
def test_asks_rather_than_guesses(write, columns, options, message):
    with pytest.raises(ValueError, match=message):
        read_reviews(write(columns), **options)


def test_chosen_columns_are_joined(write):
    path = write({"Head Line": ["Nice", ""], "Story": TEXTS, "Verdict": ["a", "b"]})
    reviews = read_reviews(path, text=["head_line", "2"], label="verdict")
    assert [f"Nice\n{TEXTS[0]}", TEXTS[1]] == reviews.X
    assert reviews.y.tolist() == ["a", "b"]


@pytest.mark.parametrize("others", [{"id": [1, 2]}, {"label": ["", ""]}, {"brand": "aa", "country": "bb"}])
def test_unlabelled(write, others):
    reviews = read_reviews(write({"text": TEXTS, **others}))
    assert (reviews.X, reviews.y, reviews.n_no_label) == (TEXTS, None, 0)
    assert repr(reviews) == "Reviews(2 rows, unlabelled)"


def test_a_target_file_makes_no_complaint_about_labels(write):
    file = ReviewFile(write({"text": TEXTS, "rating": [1, 5], "label": [0, 1]}), labelled=False)
    assert [row.label for row in file] == [None, None]
    assert not any("label" in note for note in file.notes)


def test_text_hint(write):
    path = write({"text": TEXTS, "Summary": ["Nice", "Dull"]})
    assert ReviewFile(path, text_hint=["summary", "text"]).text_columns == ["Summary", "text"]
    assert ReviewFile(path, text_hint=["summary", "body"]).text_columns == ["text"]
    assert ReviewFile(path, text="text", text_hint=["summary"]).text_columns == ["text"]
    with pytest.raises(ValueError, match="--target-text"):
        ReviewFile(path, text="body", text_option="--target-text")


def test_made_up_column_names_are_no_hint(tmp_path):
    (tmp_path / "target").write_text(f"1\t{TEXTS[0]}\n0\t{TEXTS[1]}\n")
    assert [row.document for row in ReviewFile(tmp_path / "target", text_hint=["column 1"])] == TEXTS


def test_rows_left_out_are_counted(write):
    reviews = read_reviews(write({"text": ["a", " ", "c", "d", "e", "f"], "stars": [5, 1, "", "N/A", 3, 2]}))
    assert (reviews.X, reviews.y.tolist()) == (["a", "f"], ["positive", "negative"])
    assert (reviews.n_no_text, reviews.n_no_label, reviews.n_three_stars) == (1, 2, 1)
    assert "Left out 2 rows with no label." in reviews.notes


@pytest.mark.parametrize(
    ("name", "labels", "stars"),
    [
        ("label", [1, 2, 3, 4, 5], "auto"),
        ("label", [1, 2, 3, 4, 4], True),
        ("rating", ["1.0", "2,5", "3", "3.5", "4"], "auto"),
        ("label", ["1 star", "2/5", "3 Stars", "4.0 out of 5 stars", "★★★★☆"], "auto"),
    ],
)
def test_stars(read_labels, name, labels, stars):
    reviews = read_labels(name, labels, stars=stars)
    assert reviews.y.tolist() == ["negative", "negative", "positive", "positive"]
    assert reviews.n_three_stars == 1


@pytest.mark.parametrize(
    ("name", "labels", "stars"),
    [
        ("rating", [0, 1], "auto"),
        ("stars", [-1, 1], "auto"),
        ("rating", [1, 1], "auto"),
        ("score", [-1, 0, 1], "auto"),
        ("label", [1, 2, 3, 4], "auto"),
        ("label", [0, 1, 2, 3, 4, 5], "auto"),
        ("rating", [1, 3, 5], False),
        ("rating", ["good", "bad"], "auto"),
    ],
)
def test_classes(read_labels, name, labels, stars):
    assert read_labels(name, labels, stars=stars).y.tolist() == labels


@pytest.mark.parametrize(
    ("labels", "stars", "message"),
    [
        ([1, 5, 10], "auto", "line 4 has the label '10'.*--stars no"),
        ([1, 5, "five"], "auto", "line 4 has the label 'five'"),
        ([1, 0], True, "line 3 has the label '0'"),
        ([3, 3], True, "every rating is 3 stars"),
    ],
)
def test_ratings_that_are_not_stars(read_labels, labels, stars, message):
    with pytest.raises(ValueError, match=message):
        read_labels("rating", labels, stars=stars)


def test_spellings_of_one_label_take_the_commonest(read_labels):
    reviews = read_labels("label", ["very  good", "Very good", "Very good", " VERY GOOD.", "Bad"])
    assert reviews.y.tolist() == ["Very good"] * 4 + ["Bad"]
    assert read_labels("label", ["+1", "1.0", "−1"]).y.tolist() == [1, 1, -1]


@pytest.mark.parametrize(
    "labels",
    [
        ["01", "001", "020"],
        ["1.1", "1.10", "2"],
        ["1", "01"],
        ["01", "03", "05"],
        ["1.1", "1.10", "5"],
        ["1E3", "1000"],
    ],
)
def test_codes_are_spelt_as_in_the_file(read_labels, labels):
    assert read_labels("label", labels).y.tolist() == labels


def test_whole_numbers_as_numpy_writes_them(read_labels):
    assert read_labels("label", ["1.000000e+00", "0.000000e+00", "1"]).y.tolist() == [1, 0, 1]


@pytest.mark.parametrize("labels", [["+", "-", "0"], ["-", "+"], ["--", "-", "++"], ["spam", "-"]])
def test_a_dash_that_is_a_class(read_labels, labels):
    assert read_labels("label", labels).y.tolist() == labels


@pytest.mark.parametrize("labels", [["spam", "ham"], [0, 1], ["positive"]])
def test_a_dash_that_is_a_blank(read_labels, labels):
    reviews = read_labels("label", ["-", *labels])
    assert (reviews.y.tolist(), reviews.n_no_label) == (labels, 1)


@pytest.mark.parametrize("stray", ["Like", "#DIV/0!", "45", "0"])
def test_a_stray_rating_is_left_out_and_named(read_labels, stray):
    reviews = read_labels("rating", [1, 5, stray, 2, 4])
    assert (reviews.y.tolist(), reviews.n_no_label) == (["negative", "positive"] * 2, 1)
    assert f"Left out 1 row with no rating: {stray!r} on line 4 (beside 'Text 2')." in reviews.notes


def test_a_stray_is_no_class_among_ratings_that_are_classes(read_labels):
    assert read_labels("rating", [1, 5, "Like", 2, 4], stars=False).y.tolist() == [1, 5, 2, 4]


@pytest.mark.parametrize("labels", [["a#b", "c"], ["a,b", "a"], ["a|b", "b|a"], ["A; b", "B"]])
def test_labels_that_seem_to_be_several_need_an_option(read_labels, labels):
    with pytest.raises(ValueError, match=r"seem to have several labels.*--label-separator none"):
        read_labels("label", labels)


@pytest.mark.parametrize("labels", [["C#", "F#"], ["Home, garden", "Toys"]])
def test_a_mark_within_a_class_is_no_separator(read_labels, labels):
    assert read_labels("label", labels).y.tolist() == labels


def test_the_endings_of_a_merge_say_nothing(write):
    with pytest.raises(ValueError, match=r"'rating_x' and 'rating_y' could each.*--label.*'text', .*'shop'"):
        read_reviews(write({"text": TEXTS, "rating_x": [1, 5], "shop": "aa", "rating_y": [2, 2]}))
    assert read_reviews(write({"text": TEXTS, "shop_x": "ab", "shop_y": "ba"})).y is None


PROSE = [
    f"The {thing} was {word} on that day" for thing in ("lamp", "desk", "rug") for word in ("poor", "fine")
]
REPLIES = [
    f"Thank you for taking the time to write to us, which we have passed on as case {n}" for n in range(6)
]


@pytest.mark.parametrize("name", ["review", "Feedback", "comments"])
def test_a_few_verdicts_are_no_text_whatever_their_name(write, name):
    verdicts = ["rotten", "quite fresh"] * 3
    reviews = read_reviews(write({"quote": PROSE, name: verdicts}))
    assert (reviews.X, reviews.y.tolist()) == (PROSE, verdicts)


@pytest.mark.parametrize("name", ["Owner reply", "response_text", "seller_comment", "Antwort"])
def test_a_longer_reply_is_not_taken_for_the_review(write, name):
    with pytest.raises(ValueError, match=f"'Opinion' and '{name}' could each be the text.*--text"):
        read_reviews(write({"Opinion": PROSE, name: REPLIES}))
    assert read_reviews(write({"Review": PROSE, name: REPLIES})).X == PROSE


def test_a_title_does_not_rival_a_longer_text(write):
    assert read_reviews(write({"Headline": PROSE, "Story": REPLIES})).X == REPLIES


@pytest.mark.parametrize(
    ("name", "numbers"),
    [("score", [1, 4, 2, 5, 212]), ("Score", [1, 4, 2, 5, -7]), ("helpful_score", [1, 1, 2, 5, 5])],
)
def test_counts_of_votes_are_no_ratings(read_labels, name, numbers):
    reviews = read_labels(name, numbers * 20)
    assert (len(reviews.X), reviews.y) == (100, None)


def test_a_count_of_votes_far_below_is_no_stray(read_labels):
    with pytest.raises(ValueError, match="line 1202 has the label '212'"):
        read_labels("score", [1, 2, 4, 5] * 300 + [212])


def test_identifiers_are_no_text_whatever_their_name(write):
    assert read_reviews(write({"review": [f"R{n}X" for n in range(6)], "quote": PROSE})).X == PROSE


def test_counts_of_votes_do_not_rival_the_labels(write):
    path = write({"text": TEXTS, "score": [3, 212], "label": ["a", "b"]})
    assert read_reviews(path).y.tolist() == ["a", "b"]


@pytest.mark.parametrize(
    "labels",
    [
        ["1/10", "4/10", "5/10", "6/10", "7/10", "10/10"],
        ["0/100", "3.5 out of 10", "12/20", "3/5", "6,5/10", "95/100"],
    ],
)
def test_ratings_on_a_longer_scale(read_labels, labels):
    reviews = read_labels("rating", labels)
    assert (reviews.y.tolist(), reviews.n_three_stars) == (["negative"] * 2 + ["positive"] * 2, 2)


def test_a_few_high_numbers_show_a_longer_scale(read_labels):
    with pytest.raises(ValueError, match=r"'7', which is not a rating of 1 to 5.*8/10.*--stars no"):
        read_labels("rating", [1, 2, 4, 5] * 50 + [7, 9])


@pytest.mark.parametrize(
    ("others", "is_class"),
    [
        (["EMEA", "APAC"], True),
        (["EU"], True),
        (["POS", "NEG"], False),
        (["spam", "ham"], False),
        ([0, 1], False),
    ],
)
def test_na_is_a_class_among_codes_and_either_way_is_noted(read_labels, others, is_class):
    reviews = read_labels("label", [*others, "NA"])
    assert reviews.y.tolist() == others + ["NA"] * is_class
    assert any(
        f"for a {'class' if is_class else 'blank'}" in note and "'NA'" in note for note in reviews.notes
    )
