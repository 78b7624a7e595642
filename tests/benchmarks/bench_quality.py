from matplotlib.figure import Figure
from measuring import header, row
from scoring import figures, score_names, scores
from trainers import ours, theirs

RUNS = {
    "cbowkit": (ours, {}, (1, 2, 3, 5, 10, 20)),
    "gensim CBOW": (theirs, {}, (1, 2, 5, 10)),
    "gensim skip-gram": (theirs, {"sg": 1, "alpha": 0.025}, (1, 2, 5)),
}


def main(options):
    header("trainer", "epochs", "seconds", *score_names())
    figure, curves = Figure(figsize=(6.4, 4), dpi=120, layout="constrained"), {}
    axes = figure.subplots()
    for name, (train, settings, lengths) in RUNS.items():
        for epochs in lengths:
            time, vectors = train(
                options.corpus, epochs=epochs, workers=options.workers, **settings
            )
            found = scores(vectors)
            row(name, epochs, f"{time:.1f}", *figures(found))
            curves.setdefault(name, []).append((time, found[-1]))
            axes.annotate(epochs, (time, found[-1]), (4, -11), textcoords="offset points", size=8)
        axes.plot(*zip(*curves[name], strict=True), marker="o", label=name)
    axes.set(
        xscale="log",
        xlabel="seconds from file to vectors (labels: epochs)",
        ylabel="mean score",
    )
    axes.xaxis.set_major_formatter("{x:g}")
    axes.legend()
    figure.savefig(options.picture)
    mine = curves.pop("cbowkit")
    for name, curve in curves.items():
        time, best = max(curve, key=lambda point: point[1])
        reached = next((f"{t:.1f} s" for t, score in mine if score >= best), "none of these runs")
        print(f"\n{name} at best: {best:.3f} in {time:.0f} s. cbowkit reaches that in {reached}.")
