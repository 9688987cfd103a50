"""The stopwatch that the benchmarks share. It needs only the standard library."""

import resource
import statistics
import sys
import time


def median_ms(function, arguments):
    """The median time of `function` over `arguments`, after one call to warm up."""
    function(arguments[0])
    times = []
    for argument in arguments:
        start = time.perf_counter()
        function(argument)
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def peak_mb():
    """This process's peak memory so far, imports included. Time small inputs first."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e3)
