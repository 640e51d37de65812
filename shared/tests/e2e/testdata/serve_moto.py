"""Runs moto's server with the same arguments, and without the work that it repeats."""

import functools
import gc

import jsonpath_ng.ext
from moto import server

if __name__ == "__main__":
    # moto builds a parser for each path in each event that it delivers.
    jsonpath_ng.ext.parse = functools.cache(jsonpath_ng.ext.parse)
    # Its models of the services are millions of objects, which each full collection walks.
    gc.set_threshold(100_000)
    server.main()
