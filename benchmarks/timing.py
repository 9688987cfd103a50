"""The stopwatch that the benchmarks share."""

import statistics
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
