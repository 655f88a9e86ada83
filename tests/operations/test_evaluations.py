"""Models on fresh rows: metrics against scikit-learn, the paired test, and drift."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

from foldwise.errors import UnusableError
from tests.support import UNASSESSED, codes, evaluate, predict, ridge, select

ADDED_IN_VERSION_2 = "estimate", "request", "rows", "target_column"


def frame(seed, rows=300, classes=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 3)), columns=["a", "b", "income"])
    table["plan"] = random.choice(["basic", "plus", "pro"], rows)
    y = table.a + table.income + (table.plan == "pro") + 0.7 * random.normal(size=rows)
    table["income"] = 5000 + 1000 * table.income
    table.loc[random.random(rows) < 0.1, "b"] = np.nan
    cuts = {2: [1], 3: [-0.5, 1]}.get(classes)
    return table.assign(y=np.array(["p", "q", "r"])[np.digitize(y, cuts)] if cuts else y)


def records(table):
    return {"dataset": table.astype(object).where(table.notna(), None).to_dict("records")}


def trained(table, **spec):
    request = {"target": "y", "models": ridge(1), "include": ["model"]}
    return select(records(table) | request | spec)


def judged(model, table, **spec):
    [found] = (reply := evaluate(records(table) | {"model": model} | spec))["models"]
    return found, codes(reply)


def values(found):
    return {name: own["value"] for name, own in found["metrics"].items()}


def drifted(found):
    return [own["name"] for own in found["drift"]]


def as_version_1(model):
    old = {key: value for key, value in model.items() if key not in ADDED_IN_VERSION_2}
    old["numeric"] = [own | {"histogram": None} for own in model["numeric"]]
    old["categorical"] = [own | {"counts": None} for own in model["categorical"]]
    return old | {"classes": model["classes"] and model["classes"] | {"logits": None}}


@pytest.mark.parametrize("weighted", [False, True])
def test_a_regression_has_scikit_learns_metrics_beside_its_promise(weighted):
    old, new = (frame(seed).assign(w=np.arange(300) % 3 + 1.0) for seed in (0, 1))
    reply = trained(old, **{"weights": "w"} if weighted else {"ignore": ["w"]})
    found, notices = judged(reply["model"], new)
    pair = new.y, predict(records(new) | {"model": reply["model"]})["values"]
    by = {"sample_weight": new.w if weighted else None}
    expected = {
        "mse": metrics.mean_squared_error(*pair, **by),
        "rmse": metrics.root_mean_squared_error(*pair, **by),
        "mae": metrics.mean_absolute_error(*pair, **by),
        "pinball": metrics.mean_pinball_loss(*pair, **by),
        "r2": metrics.r2_score(*pair, **by),
    }
    assert values(found) == pytest.approx(expected)
    assert all(own["low"] < own["value"] < own["high"] for own in found["metrics"].values())
    assert found["expected"] == reply["estimate"]
    assert (found["confusion"], found["roc"], found["drift"]) == (None, None, [])
    assert "worse_than_expected" not in notices


@pytest.mark.parametrize("classes", [2, 3])
def test_a_classifier_is_judged_at_its_own_threshold(classes):
    spec = {"threshold": {"min_recall": 0.95}} if classes == 2 else {}
    model, new = trained(frame(0, classes=classes), **spec)["model"], frame(1, classes=classes)
    found, _ = judged(model, new)
    said = predict(records(new) | {"model": model})
    scores, own = np.array(said["scores"]), values(found)
    truth = pd.get_dummies(new.y).to_numpy()[:, -scores.shape[1] :]
    assert found["confusion"]["matrix"] == metrics.confusion_matrix(new.y, said["labels"]).tolist()
    assert found["confusion"]["threshold"] == model["classes"]["threshold"]
    assert own["auc"] == pytest.approx(metrics.roc_auc_score(truth, scores))
    assert own["auc"] == pytest.approx(np.mean([curve["auc"] for curve in found["roc"]]))
    assert own["log_loss"] == pytest.approx(metrics.log_loss(new.y, said["probabilities"]))
    assert own["accuracy"] == pytest.approx(metrics.accuracy_score(new.y, said["labels"]))


def test_a_rescaled_feature_is_named_and_its_harm_is_not_hidden():
    model, new = trained(frame(0, classes=2))["model"], frame(1, classes=2)
    found, notices = judged(model, new.assign(income=new.income / 1000))
    assert found["confusion"]["sensitivity"] < 0.1
    assert drifted(found) == ["income"]
    assert "worse_than_expected" in notices
    assert "clearly worse" in found["summary"]


def test_bare_scores_say_when_their_threshold_was_fitted():
    request = records(frame(1, classes=2)) | {"target": "y", "scores": ["a"]}
    assert codes(evaluate(request)) == {"threshold_fitted"}
    assert not codes(evaluate(request | {"threshold": 0}))


def test_the_comparison_is_the_paired_t_test():
    old, new = frame(0), frame(1, 60)
    models = {"all": trained(old)["model"], "few": trained(old, features=["a", "b"])["model"]}
    misses = [new.y - predict(records(new) | {"model": own})["values"] for own in models.values()]
    for metric, loss in ("mse", np.square), ("mae", np.abs):
        [found] = evaluate(records(new) | {"metric": metric}, **models)["comparisons"]
        first, second = map(loss, misses)
        assert (found["first"], found["second"], found["better"]) == ("all", "few", "all")
        assert found["difference"] == pytest.approx((first - second).mean())
        assert found["p_value"] == pytest.approx(stats.ttest_rel(first, second).pvalue)
    [same] = evaluate(records(new), one=models["all"], copy=models["all"])["comparisons"]
    assert (same["difference"], same["p_value"], same["better"]) == (0, 1, None)


def test_rows_of_a_group_count_as_one():
    def repeated(seed):
        table = frame(seed, 25).assign(site=[f"s{seed}-{at}" for at in range(25)])
        return table.loc[table.index.repeat(30)]

    model = trained(repeated(0), validation={"group_by": "site"})["model"]
    every, once = (judged(model, own)[0] for own in (repeated(1), repeated(1)[::30]))
    assert every["metrics"]["mse"] == pytest.approx(once["metrics"]["mse"])
    assert every["drift"] == []


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("a", lambda column: column + 1, "'a' is "),
        ("a", lambda column: column * 3, "'a' is "),
        ("a", lambda column: column / 3, "'a' is "),
        ("a", lambda column: column * 0, "in 100% of these rows"),
        ("a", lambda column: column * np.nan, "missing in 100% of these rows, and was in 0%"),
        ("b", lambda column: column * np.nan, "missing in 100%"),
        ("b", lambda column: column.fillna(0), "missing in 0% of these rows"),
        ("plan", lambda column: column.mask(column.index < 50, "Premium"), "a new level"),
        ("plan", lambda column: column.replace("plus", "basic"), "'plus' in 0%"),
    ],
)
def test_drift_names_the_column_that_changed(name, change, words):
    model, new = trained(frame(0), **UNASSESSED)["model"], frame(1)
    found, _ = judged(model, new.assign(**{name: change(new[name])}))
    assert drifted(found) == [name]
    assert words in found["drift"][0]["message"]


def test_unchanged_tables_seldom_drift_and_time_never_does():
    def dated(seed, start):
        return frame(seed, 120).assign(day=pd.date_range(start, periods=120).astype(str))

    spec = {"validation": {"order_by": "day"}, **UNASSESSED}
    alarms = [
        judged(
            trained(dated(seed, "2024-01-01"), **spec)["model"], dated(~seed % 999, "2024-05-01")
        )
        for seed in range(40)
    ]
    assert sum(bool(found["drift"]) for found, _ in alarms) <= 2


def test_a_change_too_small_to_matter_is_not_drift():
    model, new = trained(frame(0, 5000), **UNASSESSED)["model"], frame(1, 20_000)
    assert drifted(judged(model, new.assign(a=new.a + 0.12))[0]) == []


@pytest.mark.parametrize("classes", [0, 2])
def test_a_version_1_model_is_judged_by_what_it_holds(classes):
    model, new = trained(frame(0, classes=classes))["model"], frame(1, classes=classes)
    found, _ = judged(old := as_version_1(model), new)
    assert (found["expected"], found["drift"]) == (None, [])
    assert values(found).items() <= values(judged(model, new)[0]).items()
    changed = new.assign(income=new.income * 100, b=np.nan, plan="other")
    assert sorted(drifted(judged(old, changed)[0])) == ["b", "income", "plan"]


def test_the_target_is_read_as_it_was_in_training():
    old, new = frame(0), frame(1)
    model = trained(old.assign(y=old.y.map("${:.2f}".format).str.replace("$-", "-$")))["model"]
    renamed = new.rename(columns={"y": "truth"})
    assert judged(model, renamed, target="truth") == judged(model, new)
    with pytest.raises(UnusableError, match="trained on '\\$'"):
        judged(model, new.assign(y=new.y.abs().map("¥{:.2f}".format)))
    with pytest.raises(UnusableError, match="need their true 'y'"):
        judged(model, renamed)


@pytest.mark.parametrize("rows", [1, 2, 40])
def test_rows_of_one_class_give_what_they_can(rows):
    model, new = trained(frame(0, classes=2))["model"], frame(1, classes=2)
    found, _ = judged(model, new[new.y == "p"][:rows])
    assert (values(found)["auc"], found["roc"]) == (None, [])
    assert sum(found["confusion"]["matrix"][0]) == rows


def test_what_cannot_be_judged_is_refused():
    number, sign = (trained(frame(0, classes=own))["model"] for own in (0, 2))
    new = records(frame(1, classes=2))
    for request, models, words in [
        ({}, {"one": number, "other": sign}, "Judge each by itself"),
        ({"threshold": 0}, {"one": sign}, "its own 'threshold'"),
        ({"metric": "mse"}, {"one": sign}, "does not suit classification"),
        ({"metric": "brier"}, {"one": as_version_1(sign)}, "too old"),
        ({"scores": ["a"]}, {"one": sign}, "Send one of"),
    ]:
        with pytest.raises(UnusableError, match=words):
            evaluate(new | request, **models)


@pytest.mark.parametrize("classes", [0, 2])
def test_without_several_known_groups_nothing_is_claimed(classes):
    def repeated(seed):
        table = frame(seed, 25, classes).assign(site=[f"s{seed}-{at}" for at in range(25)])
        return table.loc[table.index.repeat(30)]

    models = {
        "loose": trained(repeated(0), features=["a"])["model"],
        "grouped": trained(repeated(0), validation={"group_by": "site"})["model"],
    }
    new = repeated(1)
    assert [own["drift"] for own in evaluate(records(new), **models)["models"]] == [[], []]
    for rows in new.drop(columns="site"), new.assign(site="one"):
        reply = evaluate(records(rows), **models)
        assert codes(reply) & {"groups_unknown", "worse_than_expected"} == {"groups_unknown"}
        assert reply["comparisons"][0]["p_value"] is None
        for found in reply["models"]:
            assert {own["low"] for own in found["metrics"].values()} == {None}
            assert found["drift"] == []


def test_a_models_result_does_not_depend_on_its_company():
    old, new = (frame(seed).assign(w=lambda own: np.exp(own.y)) for seed in (0, 1))
    heavy, even = trained(old, weights="w")["model"], trained(old, ignore=["w"])["model"]
    together = evaluate(records(new), heavy=heavy, even=even)["models"]
    assert together[1] == evaluate(records(new), even=even)["models"][0]


def test_a_batch_without_the_rare_class_condemns_no_model():
    model, new = trained(frame(0, classes=2), metric="f1")["model"], frame(1, classes=2)
    assert "worse_than_expected" not in judged(model, new[new.y == "p"])[1]
