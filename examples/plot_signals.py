"""Draws the two results of wick_signals side by side. Needs matplotlib."""

import argparse
import importlib

import numpy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("spectrogram", "edges", "picture"):
        parser.add_argument(name)
    files = parser.parse_args()
    figure = importlib.import_module("matplotlib.figure").Figure(figsize=(8, 2.7), dpi=80, layout="constrained")
    left, right = figure.subplots(1, 2)
    levels = left.imshow(numpy.load(files.spectrogram).T, origin="lower", aspect="auto", vmin=-50, cmap="magma")
    left.set(title="spectrogram", xlabel="frame", ylabel="bin")
    figure.colorbar(levels, label="dB")
    right.imshow(numpy.load(files.edges), cmap="gray")
    right.set(title="edges", xticks=[], yticks=[])
    figure.savefig(files.picture, metadata={"Software": None})


if __name__ == "__main__":
    main()
