"""The service that anyone would write first: FastAPI, pydantic and RidgeCV."""

import numpy as np
from fastapi import FastAPI
from pydantic import BaseModel
from sklearn.linear_model import RidgeCV

app = FastAPI()


class Dataset(BaseModel):
    X: list[list[float]]
    y: list[float]


class Model(BaseModel):
    lambdas: list[float]


class Request(BaseModel):
    dataset: Dataset
    models: list[Model]


@app.post("/v1/selections")
def select(request: Request) -> dict:
    x = np.array(request.dataset.X)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    model = RidgeCV(alphas=request.models[0].lambdas).fit(x, np.array(request.dataset.y))
    return {"lambda": model.alpha_, "score": -model.best_score_, "slopes": model.coef_.tolist()}
