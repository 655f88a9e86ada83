"""A plain service for a pickled scikit-learn pipeline, at its quickest: async, and no pandas."""

import os
import pickle
from pathlib import Path

from fastapi import FastAPI
from pydantic import BaseModel

app = FastAPI()
pipelines = pickle.loads(Path(os.environ["PIPELINES"]).read_bytes())


class Dataset(BaseModel):
    records: list[dict[str, float]]


class Request(BaseModel):
    model_id: str
    dataset: Dataset


@app.post("/v1/predictions")
async def predict(request: Request) -> dict:
    names, pipeline = pipelines[request.model_id]
    rows = [[record[name] for name in names] for record in request.dataset.records]
    return {"values": pipeline.predict(rows).tolist()}
