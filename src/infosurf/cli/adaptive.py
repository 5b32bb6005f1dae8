"""`adapt`."""

import infosurf
from infosurf.cli.options import JobFile, Out


def adapt(job: JobFile, out: Out) -> None:
    """Simulate trial-by-trial strategies, and compare their costs."""
    tables = infosurf.adapt(job, out, progress=True)
    print(f"The simulated participant follows {tables['strategies'].attrs['truth']}.")
    print(tables["strategies"].to_string(index=False, float_format="{:.6g}".format))
    print(f"Wrote report.html and its tables to {out}")
