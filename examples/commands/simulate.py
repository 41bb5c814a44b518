"""Follows the logistic map for each row of a CSV file."""
import csv
import sys

for row in csv.DictReader(sys.stdin):
    rate, x = float(row["rate"]), float(row["start"])
    for _ in range(1000):
        x = rate * x * (1 - x)
    print(row["rate"], row["start"], f"{x:.6f}", sep="\t")
