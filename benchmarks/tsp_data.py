"""Training from a million tours of 100 nodes: `python -m benchmarks.tsp_data`. It needs 1 GB of temporary disk."""

import resource
import tempfile
import time
from pathlib import Path

from benchmarks.measuring import fit, print_header, print_row
from datamodules.tsp import TSPDataModule


def main() -> None:
    small = {"val_instances": 8, "test_instances": 8, "val_optima": 0, "test_optima": 0, "batch_size": 8}
    options = ["--config=configs/tsp100.yaml", "--data.heuristic=nn", "--trainer.max_steps=5", "--model.offset=0"]
    options += [f"--data.{name}={value}" for name, value in small.items()]
    print_header("Five steps of training", "Seconds", "Peak memory, MB")
    with tempfile.TemporaryDirectory() as scratch:
        for name, count in [("1,000 tours", 1000), ("A million, made first", 10**6), ("A million, cached", 10**6)]:
            run = fit(Path(scratch), *options, f"--data.train_instances={count}")
            print_row(name, f"{run.seconds:.1f}", f"{run.megabytes:.0f}")
        before, began = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
        served = sum(
            len(batch.tours) for batch in TSPDataModule(100, "nn", cache=f"{scratch}/cache").train_dataloader()
        )
        growth = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024
        print_row(f"No model, an epoch of {served:,}", f"{time.perf_counter() - began:.1f}", f"{growth:.0f} more")


if __name__ == "__main__":
    main()
