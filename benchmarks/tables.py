"""Time the reading of a table and the bound on it, and print the tables of docs/tables.md.

python benchmarks/tables.py [loading] [bound] [tightness]
"""

from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from _timing import figure, main, marked, seconds, table

# isort: split
import numpy as np
import pandas as pd
from sklearn import datasets

from nonaffine import bounds, losses, stability, tables

ROWS = 10**6
# How a file is saved, which is also what a plain read_csv has to be told.
FORMS = {
    "UTF-8, commas": {},
    "Windows-1252, semicolons, decimal commas": {
        "sep": ";",
        "decimal": ",",
        "encoding": "cp1252",
    },
}


def visits() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    numbers = rng.normal(50, 10, size=(ROWS, 5)).round(2)
    numbers[rng.random(numbers.shape) < 0.002] = np.nan
    return pd.DataFrame(numbers, columns=["cost", "age", "mass", "pulse", "sugar"]).assign(
        smokes=rng.choice(["no", "yes", "once"], ROWS),
        clinic=rng.choice(["Zürich", "Genève", "Bern", "Basel", "Chur"], ROWS),
    )


def loading() -> None:
    data, rows = visits(), {}
    features = [name for name in data if name not in ("cost", "clinic")]
    with TemporaryDirectory() as folder:
        path = Path(folder, "visits.csv")
        for name, form in FORMS.items():
            data.to_csv(path, index=False, **form)
            ours, plain = seconds(
                partial(
                    tables.clients, path, target="cost", client="clinic", features=features
                ),
                partial(pd.read_csv, path, **form),
                rounds=5,
            )
            ratio = marked(f"{ours / plain:.1f}", met=ours <= 3 * plain)
            rows[name] = [f"{figure(ours)} s", f"{figure(plain)} s", ratio]
    title = "A million rows of seven columns, all named; the target is a ratio of at most 3:"
    table(title, ["File", "`tables.clients`", "`pd.read_csv`", "Ratio"], rows)


def bound() -> None:
    rng, rows = np.random.default_rng(0), {}
    x = rng.normal(size=(100_000, 20))
    y = x[:, 0] + rng.normal(size=len(x))
    run = {"eta": 0.01, "batch": 32, "steps": 500}
    for data in losses.LeastSquares(x, y, ridge=0.1), losses.Logistic(x, y > 0, ridge=0.1):
        (alone,) = seconds(partial(bounds.linear_model_w1, data, **run))
        (whole,) = seconds(partial(stability, data, **run), rounds=1)
        cells = [marked(f"{figure(alone)} s", met=alone < 1), f"{figure(whole)} s"]
        rows[f"`{type(data).__name__}`"] = cells
    title = "100,000 samples in 20 dimensions; the bound's target is under a second:"
    table(title, ["Losses", "The bound", "With 500 steps measured"], rows)


def standardised(a: np.ndarray) -> np.ndarray:
    return (a - a.mean(axis=0)) / a.std(axis=0)


def tightness() -> None:
    runs = [*product((0.01, 0.1), (8, 32), [500]), (0.1, 32, None)]
    rows: dict[str, list[str]] = {}
    for name, ridge in product(("diabetes", "breast_cancer", "wine"), (0.1, 0.01)):
        x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        if name == "diabetes":
            data = losses.LeastSquares(standardised(x), standardised(y), ridge=ridge)
        else:
            data = losses.Logistic(standardised(x), y == 0, ridge=ridge)
        cells = rows[f"{name.replace('_', ' ')}, λ = {ridge}"] = []
        for eta, batch, steps in runs:
            found = stability(data, eta=eta, batch=batch, steps=steps)
            ratio = found.bound / found.measured.lower[0]
            cells.append(marked(f"{ratio:.1f}", met=ratio <= 10))
    header = [f"η = {eta}, b = {b}{'' if k else ', all times'}" for eta, b, k in runs]
    title = "The bound over the lower limit of the measured distance; the target is at most 10:"
    table(title, ["Data", *header], rows)


if __name__ == "__main__":
    main(loading, bound, tightness, peers=["pandas"])
