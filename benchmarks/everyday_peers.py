"""What people reach for without tuning. Needs the `peers` extra."""

import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.common import CORES

PEERS = "CatBoost", "LightGBM", "forest", "linear"


def with_categories(inputs):
    """The boosters take categories and missing numbers as they are."""
    texts = [name for name in inputs if not pd.api.types.is_numeric_dtype(inputs[name])]
    return inputs.assign(
        **{name: inputs[name].fillna("(missing)").astype(str).astype("category") for name in texts}
    )


def make_peer(name, inputs, classifies):
    """At its defaults, for inputs that have been through `with_categories`."""
    categories = list(inputs.select_dtypes("category"))
    if name == "CatBoost":
        kind = CatBoostClassifier if classifies else CatBoostRegressor
        return kind(
            cat_features=categories, thread_count=CORES, verbose=0, allow_writing_files=False
        )
    if name == "LightGBM":
        return (LGBMClassifier if classifies else LGBMRegressor)(n_jobs=1, verbose=-1)
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    prepare = make_column_transformer(
        (numbers, [name for name in inputs if name not in categories]),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), categories),
    )
    if name == "forest":
        kind = RandomForestClassifier if classifies else RandomForestRegressor
        return make_pipeline(prepare, kind(random_state=0))
    return make_pipeline(prepare, LogisticRegressionCV() if classifies else RidgeCV())
