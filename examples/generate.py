"""Writes churn.csv and new_customers.csv: invented customers of a subscription service."""

import csv
import math
import random
from pathlib import Path

# How common each contract is, and what it adds to the log-odds of leaving.
CONTRACTS = {"monthly": (0.55, 0.9), "one_year": (0.25, -0.4), "two_year": (0.2, -1.3)}


def customer(chance: random.Random) -> dict[str, object]:
    contract = chance.choices(list(CONTRACTS), [share for share, _ in CONTRACTS.values()])[0]
    months = math.ceil(chance.triangular(0, 72, 6))
    bill = round(chance.triangular(20, 120, 60), 2)
    calls = sum(chance.random() < 0.2 for _ in range(8))
    logins = round(chance.triangular(0, 40, 10))
    age = chance.randint(18, 79)  # It has no bearing on who leaves.
    log_odds = (
        -2 + CONTRACTS[contract][1] - 0.045 * months + 0.03 * bill + 0.6 * calls - 0.05 * logins
    )
    return {
        "months": months,
        "contract": contract,
        "monthly_bill": bill,
        "support_calls": calls,
        "logins": None if chance.random() < 0.04 else logins,
        "age": age,
        "churned": "yes" if chance.random() < 1 / (1 + math.exp(-log_odds)) else "no",
    }


def write(path: Path, rows: list[dict[str, object]], columns: list[str]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def generate(folder: Path) -> None:
    chance = random.Random(0)
    customers = [customer(chance) for _ in range(405)]
    columns = list(customers[0])
    write(folder / "churn.csv", customers[:400], columns)
    write(folder / "new_customers.csv", customers[400:], columns[:-1])


if __name__ == "__main__":
    generate(Path(__file__).parent)
