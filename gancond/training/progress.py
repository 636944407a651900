"""Progress as one plain line an epoch, which reads the same in JupyterLab, a terminal and a log."""

import time


def _clock(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(round(seconds), 60))


class Progress:
    def __init__(self, first_step: int, steps: int, shown: bool, unit: str = "step") -> None:
        self.first_step, self.steps, self.shown, self.unit = first_step, steps, shown, unit
        self.started = time.perf_counter()
        if shown and first_step:
            print(f"resuming from step {first_step} of {steps}", flush=True)

    def report(self, step: int, values: dict[str, float]) -> None:
        if not self.shown:
            return
        spent = time.perf_counter() - self.started
        left = spent * (self.steps - step) / (step - self.first_step)
        numbers = "  ".join(f"{name.split('/')[-1]} {value:.3g}" for name, value in values.items())
        count = f"{step:>{len(str(self.steps))}}/{self.steps}"
        print(f"{self.unit} {count}  {_clock(spent)}, {_clock(left)} left  {numbers}", flush=True)
